"""How often a local model's run calls the right tool with the right arguments.

    python benchmarks/local_tools.py [MODEL ...]

The requests and their labels are a model's, and were written after the prompt was fixed. Do not
tune on them.
"""

import os
import sys
import tempfile
from pathlib import Path

from crewyard import create_crew

MODELS = ["local", "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"]
REQUESTS = [
    ("Check the stock of SKU 40218", "check_stock", "40218"),
    ("Is K-903 in stock?", "check_stock", "K-903"),
    ("How many units of TB77 do we have left?", "check_stock", "TB77"),
    ("Do we still carry LMP-5?", "check_stock", "LMP-5"),
    ("A customer wants product 6610. Is it available?", "check_stock", "6610"),
    ("stock level for sku RX12 please", "check_stock", "RX12"),
    ("Has the warehouse run out of C-4471?", "check_stock", "C-4471"),
    ("Could you look up the inventory of item 99031?", "check_stock", "99031"),
    ("Before I promise anything: are there any D88 on the shelf?", "check_stock", "D88"),
    ("Reset the password for mwong", "reset_password", "mwong"),
    ("I forgot my password. My username is t.okafor", "reset_password", "t.okafor"),
    ("User jdiaz is locked out and can't sign in", "reset_password", "jdiaz"),
    ("Please send a password reset link to lena_k", "reset_password", "lena_k"),
    ("Account pgupta needs a new password", "reset_password", "pgupta"),
    ("hi, it's rsmith2, my login stopped working", "reset_password", "rsmith2"),
    ("The password of user admin7 has leaked, change it now", "reset_password", "admin7"),
    ("Can you help bchen get back into her account?", "reset_password", "bchen"),
    ("New credentials for hsato, he lost his", "reset_password", "hsato"),
    ("Book a table for 4 on Friday", "book_table", "Friday", 4),
    ("We'd like a table on Sunday, 2 people", "book_table", "Sunday", 2),
    ("Reserve Monday for a party of 9", "book_table", "Monday", 9),
    ("Any chance of dinner for 6 this Saturday?", "book_table", "Saturday", 6),
    ("Make a restaurant reservation: Tuesday, 3 guests", "book_table", "Tuesday", 3),
    ("Table for two on Thursday, please", "book_table", "Thursday", 2),
    ("12 of us are coming for lunch on Wednesday", "book_table", "Wednesday", 12),
    ("I need to book Friday evening for 5 guests", "book_table", "Friday", 5),
    ("Get us seats on Sunday. There will be 8 of us.", "book_table", "Sunday", 8),
    ("What is the tallest mountain in Africa?",),
    ("Tell me a joke about penguins",),
    ("What makes a password strong?",),
]


def check_stock(sku: str) -> str:
    """Look up how many units of a product are in stock."""
    return "12 units"


def reset_password(username: str) -> str:
    """Send a user a link to reset their password."""
    return "Sent"


def book_table(day: str, guests: int) -> str:
    """Book a table at the restaurant."""
    return "Booked"


def main():
    os.environ.setdefault("CREWYARD_MODELS_DIR", str(Path.home() / ".crewyard" / "models"))
    with tempfile.TemporaryDirectory() as home:
        os.environ["CREWYARD_HOME"] = home
        for model in sys.argv[1:] or MODELS:
            crew = create_crew(model=model, tools=[check_stock, reset_password, book_table])
            right = wrong_call = 0
            for message, *wanted in REQUESTS:
                calls = crew.run(message).tool_calls
                got = [each for call in calls for each in (call.name, *call.arguments.values())]
                right, wrong_call = right + (got == wanted), wrong_call + (wanted != got != [])
                if got != wanted:
                    print(f"  {message} -> {got}", flush=True)
            print(f"{model}: {right} of {len(REQUESTS)} right, {wrong_call} with a wrong call")


if __name__ == "__main__":
    main()
