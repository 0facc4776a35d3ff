"""An eval's report as JUnit XML."""

import re
from pathlib import Path
from xml.etree import ElementTree

from .evaluate import EvalReport

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit_xml(report: EvalReport) -> str:
    errors = sum(trial.error is not None for trial in report.trials)
    counts = {
        "tests": str(len(report.trials)),
        "failures": str(report.failed - errors),
        "errors": str(errors),
        "time": f"{sum(trial.seconds for trial in report.trials):.3f}",
    }
    name = Path(report.file).stem
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=name)
    for trial in report.trials:
        case = ElementTree.SubElement(
            suite, "testcase", name=trial.name, classname=name, time=f"{trial.seconds:.3f}"
        )
        if faults := [trial.error] if trial.error else trial.failures:
            tag = "error" if trial.error else "failure"
            ElementTree.SubElement(case, tag, message=faults[0]).text = "\n".join(faults)
        if trial.result:
            ElementTree.SubElement(case, "system-out").text = trial.result.response
    ElementTree.indent(root)
    body = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'
