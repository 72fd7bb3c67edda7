"""Our declarations against Khronos's headers, and the reader's layouts against the C."""

import re
from pathlib import Path

from tests.support import ROOT, missing
from tracekit.readers.spool import records

NATIVE = ROOT / "tracekit" / "native"


def test_opencl_declarations_agree_with_the_headers(run_c):
    if not Path("/usr/include/CL/cl_layer.h").exists():
        missing("the OpenCL headers are not installed (Debian: opencl-headers)")
    ours = (NATIVE / "opencl/abi.h").read_text()
    constants = re.findall(r"#define (CL_\w+) (\S+)", ours)
    assert len(constants) == ours.count("#define CL_")
    # C lets a typedef be repeated only with the same type.
    source = f"""
        #define CL_TARGET_OPENCL_VERSION 300
        #include <CL/cl_layer.h>
        {re.sub(r"#define CL_.*", "", ours)}
        #define CHECK(place, result, name, ...) \\
            _Static_assert(offsetof(cl_icd_dispatch, name) == place * sizeof(void *), #name); \\
            _Static_assert(offsetof(dispatch, name) == place * sizeof(void *), #name); \\
            _Static_assert(_Generic(((cl_icd_dispatch *)0)->name, result (*)(__VA_ARGS__): 1, default: 0), #name);
        OPENCL_FUNCTIONS(CHECK)
        _Static_assert(sizeof(dispatch) == sizeof(cl_icd_dispatch), "entries");
        int main(void) {{}}
    """
    run_c(source + "".join(f'_Static_assert({name} == {value}, "{name}");\n' for name, value in constants))


def test_the_readers_layouts_agree_with_the_c(run_c):
    c_names = {"global_size": "global", "device_type": "type"}
    facts = [f"TK_VERSION == {records.VERSION}", f"TK_BLOCKING == {records.BLOCKING}"]
    facts += [f"TK_HAS_MEMORY == {records.HAS_MEMORY}"]
    for enum in (records.Type, records.Phase, records.Kind, records.Direction):
        facts += [f"TK_{member.name} == {member.value}" for member in enum]
    for type, layout in records.LAYOUTS.items():
        struct = f"struct tk_{type.name.lower()}"
        for name in layout.names[3:]:
            field, (format, offset) = c_names.get(name, name), layout.fields[name]
            facts += [
                f"offsetof({struct}, {field}) == {offset}",
                f"sizeof (({struct} *)0)->{field} == {format.itemsize}",
            ]
    checks = "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    run_c(f'#include <stddef.h>\n#include "spool/records.h"\n{checks}int main(void) {{}}', f"-I{NATIVE}")
