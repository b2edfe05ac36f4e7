"""Builds of a PJRT plugin for `bisect --plugins`, which pass every call on to a real one."""

import shutil
import subprocess

SOURCE = """#include <dlfcn.h>
#include <stdlib.h>
void* GetPjrtApi(void) {
  if (SLOW) setenv("XLA_FLAGS", FLAG, 1);
  return ((void* (*)(void))dlsym(dlopen(PLUGIN, RTLD_NOW), "GetPjrtApi"))();
}"""


def write_builds(folder, plugin, flag, first_slow, count):
    """From 1.so on. The slow ones run with `flag`. Returns their names."""
    defines = [f'-DFLAG="{flag}"', f'-DPLUGIN="{plugin}"']
    for first, last, slow in (1, first_slow - 1, 0), (first_slow, count, 1):
        command = ["cc", "-shared", "-fPIC", f"-DSLOW={slow}", *defines, "-xc", "-", "-o", folder / f"{first}.so"]
        subprocess.run(command, input=SOURCE, text=True, check=True)
        for number in range(first + 1, last + 1):
            shutil.copy(folder / f"{first}.so", folder / f"{number}.so")
    return [f"{number}.so" for number in range(1, count + 1)]
