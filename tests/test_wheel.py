import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent


def test_the_wheel_brings_the_grammar_the_standard_library_and_the_templates(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path)
    code = (
        "import cmlang; print(cmlang.__file__);"
        "model = cmlang.loads('use std.mentalmodeler\\nconcept a');"
        "print(model.report('page.html').baseline['values']['a'])"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == [str(tmp_path / "cmlang" / "__init__.py"), "0.5"]
    assert "<h2>Baseline</h2>" in (tmp_path / "page.html").read_text(encoding="utf-8")
