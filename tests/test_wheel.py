import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent


def test_the_wheel_brings_the_grammar_and_the_standard_library(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path)
    code = (
        "import cmlang; print(cmlang.__file__);"
        "print(cmlang.loads('use std.mentalmodeler\\nconcept a').run().baseline['values']['a'])"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == [str(tmp_path / "cmlang" / "__init__.py"), "0.5"]
