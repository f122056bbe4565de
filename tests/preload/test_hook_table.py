"""The tables of hooks agree with the CUDA headers."""

import os
import re
from collections import defaultdict
from pathlib import Path

from harness import ROOT, Case, main
from hook_table import driver_hooks

HEADER = Path(os.environ["CUDA_INCLUDE_DIR"]) / "cudaTypedefs.h"

TYPES = {
    "STREAM": r"CUstream \w+",
    "CONTEXT": r"CUcontext \w+",
    "GREEN_CONTEXT": r"CUgreenCtx \w+",
    "EVENT": r"CUevent \w+",
    "SINCE_EVENT": r"CUevent hStart",
    "GRAPH": r"CUgraphExec \w+",
    "FUNCTION": r"CUfunction \w+",
    "GRID": r"(unsigned )?int grid\w+",
    "BLOCK": r"unsigned int block\w+",
    "LAUNCH_CONFIG": r"const CUlaunchConfig \*\w+",
    "LAUNCH_LIST": r"CUDA_LAUNCH_PARAMS_v1 \*\w+",
    "COUNT": r"(size_t|unsigned int) (count|num\w+)",
    "SIZE": r"(size_t|unsigned int) (ByteCount|bytesize|size|count|N|Width|WidthInBytes|Height)",
    "VALUE_16": r"unsigned short us",
    "VALUE_32": r"unsigned int ui",
    "ARRAY_2D": r"const CUDA_ARRAY_DESCRIPTOR_v\d \*\w+",
    "ARRAY_3D": r"const CUDA_ARRAY3D_DESCRIPTOR_v\d \*\w+",
    "HOST": r"(const )?void \*(dst|src)Host",
    "DEVICE": r"CUdeviceptr_v\d (dst|src)Device",
    "ARRAY": r"CUarray (dst|src)Array",
    "POINTER": r"CUdeviceptr_v\d (dst|src)\w*",
    "COPY_2D": r"const CUDA_MEMCPY2D_v\d \*\w+",
    "COPY_3D": r"const CUDA_MEMCPY3D_v\d \*\w+",
    "COPY_PEER": r"const CUDA_MEMCPY3D_PEER_v1 \*\w+",
    "COPY_BATCH": r"CUdeviceptr_v2 \*dsts",
    "COPY_BATCH_3D": r"size_t num\w+",
    "_": r".*",
}

# These take a stream, but only ask about it or set it up.
PUT_NOTHING_ON_A_STREAM = re.compile(
    r"cuStream(Get\w+|IsCapturing|UpdateCaptureDependencies|SetAttribute|CopyAttributes)"
)


def declarations():
    """{function: {(version, twin): parameters}}"""
    found = defaultdict(dict)
    pattern = r"\*PFN_(\w+?)_v(\d+)(_pt..)?\)\((.*?)\);"
    for function, version, twin, parameters in re.findall(pattern, HEADER.read_text(), re.S):
        found[function][int(version), twin] = [" ".join(p.split()) for p in parameters.split(",")]
    return found


def words_on_x86_64(parameters):
    """Six registers and what goes on the stack, where structs of over two words always do."""
    large = sum(
        3 * ("cudaExtent " in p) + 4 * ("cudaPitchedPtr " in p) for p in parameters if "*" not in p
    )
    small = sum(
        2 if "dim3 " in p else "*" in p or not re.search("cudaExtent|cudaPitchedPtr", p)
        for p in parameters
    )
    return max(small, 6) + large


class HookTable(Case):
    declared = declarations()
    hooks = list(driver_hooks())
    newest = max(version for forms in declared.values() for version, _ in forms)

    def version_of(self, hook):
        """Per-thread streams came with CUDA 7, and one 32-bit copy only with CUDA 3."""
        if hook.symbol == "cuMemcpyDtoDAsync":
            return 3000
        return max(hook.since, 7000) if hook.twin else hook.since

    def test_each_role_is_on_a_parameter_of_its_type(self):
        for hook in (hook for hook in self.hooks if hook.since <= self.newest):
            with self.subTest(hook.symbol):
                parameters = self.declared[hook.function][self.version_of(hook), hook.twin]
                self.assertEqual(len(hook.roles), len(parameters))
                for role, parameter in zip(hook.roles, parameters):
                    self.assertRegex(parameter, f"^{TYPES[role]}$")
                streams = [p for p in parameters if re.fullmatch(TYPES["STREAM"], p)]
                if hook.family != "STREAM_DESTROY":
                    self.assertEqual(hook.roles.count("STREAM"), len(streams))

    def test_each_runtime_wrapper_forwards_all_its_words_and_at_most_one_more(self):
        header = HEADER.with_name("cuda_runtime_api.h").read_text()
        declared = dict(re.findall(r"CUDARTAPI (\w+)\(([^;{]*)\);", header))
        table = (ROOT / "preload" / "hooks" / "runtime_hooks.def").read_text()
        rows = re.findall(r"^(?:HOOK\(|ALIAS\(\w+, )(\w+),.* (\d+)\)$", table, re.M)
        checked = [(function, int(words)) for function, words in rows if function in declared]
        self.assertGreater(len(checked), 60)
        for function, words in checked:
            self.assertIn(words - words_on_x86_64(declared[function].split(",")), (0, 1), function)

    def test_every_version_of_a_hooked_function_is_hooked(self):
        hooked = {(hook.function, self.version_of(hook), hook.twin) for hook in self.hooks}
        functions = {hook.function for hook in self.hooks}
        wanted = {(function, *form) for function in functions for form in self.declared[function]}
        self.assertEqual(wanted - hooked, set())

    def test_everything_that_uses_a_stream_or_waits_is_hooked(self):
        wanted = {
            function
            for function, forms in self.declared.items()
            for parameters in forms.values()
            if re.match(r"cu(Memcpy|Memset|Launch|\w+Synchronize$)", function)
            or any(re.fullmatch(TYPES["STREAM"], parameter) for parameter in parameters)
        }
        missing = wanted - {hook.function for hook in self.hooks}
        self.assertGreater(len(wanted), 80)
        self.assertEqual([f for f in missing if not PUT_NOTHING_ON_A_STREAM.fullmatch(f)], [])


if __name__ == "__main__":
    main()
