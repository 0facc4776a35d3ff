"""What `crewyard tune` makes of an Intent backstory, on ten intents of CLINC150.

    CREWYARD_TEST_DATA=... python benchmarks/tune.py [--model local] [--proposer MODEL]

The intents are drawn at random, and have a name but no examples. Their cases are from the training
split. `tune` itself holds 30% of them out.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

INTENTS = 10


def write_project(folder, rows, cases_an_intent):
    chance = random.Random(0)
    names = chance.sample(sorted({row["label"] for row in rows} - {"oos"}), INTENTS)
    cases = [
        {"name": f"{name} {number}", "message": row["text"], "expect": {"intent": name}}
        for name in names
        for pool in [[row for row in rows if (row["split"], row["label"]) == ("train", name)]]
        for number, row in enumerate(chance.sample(pool, cases_an_intent))
    ]
    workflow = {
        "intents": {name: {"description": name.replace("_", " ")} for name in names},
        "steps": [{"task": "intent"}, {"task": "execution"}],
    }
    # Only the intent is scored, so the answer is cut short.
    brief = {"description": "Reply with the word OK.", "expected_output": "OK"}
    crewyard("init", cwd=folder)
    tasks = yaml.safe_load((path := folder / "configs/crewai/tasks.yaml").read_text())
    path.write_text(yaml.safe_dump({"intent": tasks["intent"], "execution": brief}))
    (folder / "configs/crewai/workflow.yaml").write_text(yaml.safe_dump(workflow))
    (folder / "cases.yaml").write_text(yaml.safe_dump({"cases": cases}))


def crewyard(*arguments, cwd):
    command = [sys.executable, "-m", "crewyard", *arguments]
    return subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, text=True, check=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local")
    parser.add_argument("--proposer", help="by default the model itself")
    parser.add_argument("--rounds", default="5")
    parser.add_argument("--cases", type=int, default=10, help="for each intent")
    parser.add_argument("--folder", type=Path, help="keep the work there, so that it can resume")
    options = parser.parse_args()
    if not (data := os.environ.get("CREWYARD_TEST_DATA")):
        sys.exit("Set CREWYARD_TEST_DATA to the folder that holds intents/.")
    lines = Path(data, "intents", "clinc150", "data.jsonl").read_text().splitlines()
    with tempfile.TemporaryDirectory() as temporary:
        (folder := options.folder or Path(temporary)).mkdir(exist_ok=True)
        os.environ["CREWYARD_DATABASE_URL"] = f"sqlite:///{folder.absolute()}/crewyard.db"
        write_project(folder, [json.loads(line) for line in lines], options.cases)
        models = ["--model", options.model, "--proposer", options.proposer or options.model]
        how = ["--only", "intent.backstory", "--rounds", options.rounds, "--yes", "--json"]
        report = json.loads(crewyard("tune", "cases.yaml", *models, *how, cwd=folder))
    plan, after = report["plan"], report["passed_after"]
    print(f"{options.model}, with proposals by {plan['proposer']}, in {report['rounds']} rounds")
    print(f"Held out, of {plan['held_out_cases']}: {report['passed_before']} before, {after} after")
    print(report["tally"], report["diff"] or "Nothing better.", sep="\n")
    print(
        f"{report['spent']['model_calls']} calls. From the journal:", report["calls_from_journal"]
    )


if __name__ == "__main__":
    main()
