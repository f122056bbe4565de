"""Runs instant_launches under some frames of a library. Usage: LIBRARY FRAMES ITS_ARGUMENTS..."""

import ctypes
import sys

library, frames, *arguments = sys.argv[1:]
words = [word.encode() for word in (library, *arguments)]
names = {"main": ctypes.CDLL(library).main}
for depth in range(int(frames)):
    inner = f"layer{depth - 1}" if depth else "main"
    text = f"def layer{depth}(count, words): return {inner}(count, words)"
    exec(compile(text, f"/site-packages/torch/layer{depth}.py", "exec"), names)
outermost = names.get(f"layer{int(frames) - 1}", names["main"])
sys.exit(outermost(len(words), (ctypes.c_char_p * len(words))(*words)))
