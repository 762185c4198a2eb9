"""Run luacheck on the store's scripts: python -m tools.lint_lua

Redis gets each script joined to the shared files before it. So a file may read the top-level
locals of those files, and a shared file's local counts as used if a later file names it.
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from paribus.store import scripts

LUA = Path(scripts.__file__).with_name("lua")
_OPTIONS = ["--std", "lua51", "--max-line-length", "110", "--formatter", "plain", "--codes"]
_FROM_REDIS = ["ARGV", "cjson", "redis"]


def top_level_locals(file):
    declared = re.findall(r"^local (?:function )?([\w, ]+)", file.read_text(), re.MULTILINE)
    return {name.strip() for names in declared for name in names.split(",")}


def main():
    visible, later_words = {}, defaultdict(set)
    for folder in {folder.name for folder in LUA.iterdir()} - {"common"}:
        shared, own = scripts.script_files(folder)
        for place, file in enumerate([*shared, *own]):
            visible[file] = set().union(*map(top_level_locals, shared[:place]))
            for earlier in shared[:place]:
                later_words[earlier] |= {*re.findall(r"\w+", re.sub("--.*", "", file.read_text()))}
    if unused := set(LUA.rglob("*.lua")) - visible.keys():
        sys.exit(f"No script is made from {', '.join(map(str, unused))}")
    statuses = []
    for file, names in sorted(visible.items()):
        used = sorted(top_level_locals(file) & later_words[file])
        code = file.read_text() + "".join(f"local _ = {name}\n" for name in used)
        command = ["luacheck", "-", "--filename", str(file), *_OPTIONS]
        command += ["--read-globals", *_FROM_REDIS, *names]
        statuses.append(subprocess.run(command, input=code, text=True).returncode)
    sys.exit(max(statuses))


if __name__ == "__main__":
    main()
