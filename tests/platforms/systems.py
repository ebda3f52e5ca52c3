"""The Pythons that `compare` runs glimt on: this one, emulated ones, and fresh installs."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

from tests.helpers import ROOT

PYTHON = "3.12"


class Native:
    name = "this machine"

    def __init__(self):
        self.command = [sys.executable]
        self.environment = {"PYTHONPATH": os.pathsep.join([str(ROOT / "src"), str(ROOT)])}

    def python(self, *arguments, **options):
        return self.run(*self.command, *arguments, **options)

    def run(self, *arguments, cwd=ROOT, **variables):
        """Its standard output. Pipes, since Wine's Python cannot start on every kind of stream."""
        done = subprocess.run(
            [*map(str, arguments)],
            cwd=cwd,
            env={**os.environ, "GLIMT_DEVICE": "cpu", **self.environment, **variables},
            input="",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode:
            sys.exit(f"{done.stdout}{done.stderr}{arguments} failed on {self.name}")
        return done.stdout

    def glimt(self, *arguments, **options):
        return self.python("-m", "glimt", *arguments, **options)

    def path(self, path):
        return str(path)


class Emulated(Native):
    """A Python from conda-forge with glimt's dependencies, kept until those change."""

    def __init__(self, folder):
        self.folder, self.prefix = folder, folder / "python"
        self.packages = self.prefix / self.site_packages
        self.environment = self.variables()
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        wanted = [*project["dependencies"], "pytest", "scikit-image"]
        record = folder / "installed.txt"
        if not record.exists() or record.read_text() != "\n".join(wanted):
            shutil.rmtree(folder, ignore_errors=True)
            create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
            place = ["--prefix", self.prefix, "--platform", self.conda_platform]
            subprocess.run([*create, *place, f"python={PYTHON}"], check=True)
            self.prepare(wanted)
            record.write_text("\n".join(wanted))

    def install(self, requirements, platforms):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:"]
        options = ["--no-compile", "--no-warn-conflicts", "--upgrade", "--python-version", PYTHON]
        options += ["--target", self.packages, *(f"--platform={name}" for name in platforms)]
        subprocess.run([*pip, *options, *requirements], check=True)


class Windows(Emulated):
    """All of it is Windows's, the compiler too."""

    name, conda_platform, site_packages = "windows", "win-64", "Lib/site-packages"

    @property
    def command(self):
        return ["wine", self.prefix / "python.exe"]

    def variables(self):
        return {
            "WINEPREFIX": str(self.folder / "wine"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",  # Microsoft's C library; no add-ons
            "WINEPATH": self.path(self.prefix / "Library/bin"),
            "PYTHONPATH": f"{self.path(ROOT / 'src')};{self.path(ROOT)}",
            "PYTHONPYCACHEPREFIX": self.path(self.folder / "bytecode"),
            "LC_ALL": "C.UTF-8",  # how Wine reads the names of files
        }

    def prepare(self, wanted):
        # pip judges a dependency's conditions by this system, so it would leave these two out.
        self.install([*wanted, "colorama", "tzdata"], ["win_amd64"])
        # Python asks WMI for the version of Windows, and Wine's never answers.
        (self.packages / "sitecustomize.py").write_text('import sys\nsys.modules["_wmi"] = None\n')
        environment = {**os.environ, **self.environment}
        subprocess.run(["wine", "winecfg", "-v", "win10"], env=environment, check=True)

    def path(self, path):
        return "Z:" + str(path).replace("/", "\\")


class Arm(Emulated):
    """The compiler alone is this machine's, since emulating it takes ten times as long."""

    name, conda_platform = "arm", "linux-aarch64"
    site_packages = f"lib/python{PYTHON}/site-packages"

    @property
    def command(self):
        return [self.prefix / "bin/emulated"]

    def variables(self):
        return {
            "GLIMT_CPU": "neoverse-n1",
            "PYTHONPATH": f"{ROOT}/src:{ROOT}",
            "PYTHONPYCACHEPREFIX": str(self.folder / "bytecode"),
        }

    def prepare(self, wanted):
        platforms = [f"manylinux_2_{minor}_aarch64" for minor in range(17, 37)]
        platforms.append("manylinux2014_aarch64")
        self.install([name for name in wanted if not name.startswith("ziglang")], platforms)
        (self.packages / "ziglang").symlink_to(Path(sysconfig.get_path("platlib"), "ziglang"))
        # With `-0`, this script is sys.executable, so the processes that Python starts run too.
        qemu = 'qemu-aarch64-static -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "$0"'
        python = shlex.quote(str(self.prefix / f"bin/python{PYTHON}"))
        self.command[0].write_text(f'#!/bin/sh\nexec {qemu} {python} "$@"\n')
        self.command[0].chmod(0o755)


class Installed(Native):
    """A new virtual environment outside the checkout, with no extra."""

    def __init__(self, folder, python):
        self.folder, self.environment = folder, {"PYTHONPATH": ""}
        self.scripts = folder / ("Scripts" if sys.platform == "win32" else "bin")
        self.command = [self.scripts / "python"]
        self.run(python, "-m", "venv", folder)
        self.python("-m", "pip", "install", self.requirement(), cwd=folder)
        found = self.python("-c", "import glimt; print(glimt.__file__)", cwd=folder)
        assert Path(found.strip()).resolve().is_relative_to(folder.resolve()), found
        self.name += ", " + self.python("--version").strip()

    def glimt(self, *arguments, **options):
        return self.run(self.scripts / "glimt", *arguments, **options)


class Wheel(Installed):
    name = "wheel"

    def requirement(self):
        self.python("-m", "pip", "wheel", "--no-deps", "--wheel-dir", self.folder, ROOT)
        (wheel,) = self.folder.glob("glimt-*.whl")
        return wheel


class Git(Installed):
    """Of the last commit."""

    name = "git"

    def requirement(self):
        return f"git+{ROOT.as_uri()}@{self.run('git', 'rev-parse', 'HEAD').strip()}"
