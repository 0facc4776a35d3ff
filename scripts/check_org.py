"""Hold the coding assistant's ticks against Emacs's.

    python scripts/check_org.py [FOLDER_OF_ORG_FILES]

Every open task of those files, and of 500 made at random, is ticked once by each. Emacs also
recounts what the tick does not concern, so only the task's line and its parents' are compared.
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from core.coding.org.plan import Plan
from core.coding.source import TextFile

sys.path.append(str(Path(__file__).resolve().parent.parent / "backend" / "tests"))

from support.org_files import org_text

TICK = '(if (org-at-heading-p) (org-todo "DONE") (org-toggle-checkbox))'
MEND = """
(while (re-search-forward (org-item-re) nil t)
  (when (org-at-item-p)
    (let* ((list (org-list-struct)) (old (copy-tree list)))
      (org-list-struct-fix-box list (org-list-parents-alist list) (org-list-prevs-alist list))
      (org-list-struct-apply-struct list old))))
"""
FOR_EACH = """
(progn (require 'org) (require 'json) (setq org-auto-align-tags nil inhibit-message t)
  (let ((coding-system-for-read 'utf-8) (coding-system-for-write 'utf-8) (file (pop argv)))
    (write-region (json-encode (mapcar (lambda (case) (with-temp-buffer
      (insert (aref case 0)) (org-mode) (goto-char (point-min)) (forward-line (aref case 1))
      %s (buffer-substring-no-properties (point-min) (point-max))))
      (json-read-file file))) nil file)))
"""


def emacs(action: str, cases: list[tuple[str, int]]) -> list[str]:
    """Each text, once the action has been taken at its line."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "cases.json")
        file.write_text(json.dumps(cases))
        subprocess.run(["emacs", "-Q", "--batch", "--eval", FOR_EACH % action, file], check=True)
        return json.loads(file.read_text("utf-8"))


def main(folder: str | None = None) -> int:
    dice = random.Random(1)
    files = [path.read_bytes() for path in Path(folder).glob("*.org")] if folder else []
    texts = [*(TextFile.of(data).text for data in files), *(org_text(dice) for _ in range(500))]
    # A tick in Emacs also mends every other parent's box, so it does that first.
    plans = [Plan(TextFile.of(text.encode())) for text in emacs(MEND, [(t, 0) for t in texts])]
    cases = [
        (plan, task)
        for plan in plans
        for task in plan.tasks
        # Emacs has no box on a heading, and does not tick an item that is partly done.
        if not task.done and task.node.box == (" " if task.node.kind == "item" else "")
    ]
    answers = emacs(TICK, [(plan.source.text, task.node.line) for plan, task in cases])
    wrong = 0
    for (plan, task), answer in zip(cases, answers, strict=True):
        ours, theirs = plan.ticked(task).source.lines, answer.split("\n")
        changed = {n for n, line in enumerate(ours) if line != plan.source.lines[n]}
        lines = changed | {node.line for node in task.node.ancestors() if node.line >= 0}
        # Emacs renumbers and indents the list too.
        differ = [n for n in lines if ours[n].split()[1:] != theirs[n].split()[1:]]
        if differ and (wrong := wrong + 1) <= 3:
            print(f"{plan.source.text[:600]}Ticking line {task.node.line + 1}:")
            print(*(f"  ours:  {ours[n]}\n  Emacs: {theirs[n]}" for n in differ), sep="\n")
    print(f"{len(cases):,} ticks in {len(plans)} files, {wrong} disagreements")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
