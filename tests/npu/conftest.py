import struct

import pytest


@pytest.fixture(scope="session")
def vela(need_module):
    """The comparisons with Vela, which need it and LiteRT."""
    need_module("ethosu.vela")
    need_module("ai_edge_litert")
    return need_module("scripts.compare_with_vela")


@pytest.fixture(scope="session")
def rewrite(need_module):
    """Copies a .tflite, after `change(model)` has worked on its unpacked form."""
    schema, flatbuffers = need_module("ai_edge_litert.schema_py_generated"), need_module("flatbuffers")

    def copy(source, target, change):
        model = schema.ModelT.InitFromPackedBuf(bytearray(source.read_bytes()), 0)
        change(model)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        target.write_bytes(builder.Output())
        return target

    return copy


@pytest.fixture(scope="session")
def damage(rewrite):
    """Copies a compiled .tflite, with `change(commands)` applied to the stream of its first operator.

    A command is a list of its code, its parameter and, if it has one, its payload.
    """

    def copy(source, target, change):
        def edit(model):
            tensor = model.subgraphs[0].tensors[model.subgraphs[0].operators[0].inputs[0]]
            buffer = model.buffers[tensor.buffer]
            header, words = bytes(buffer.data[:28]), struct.iter_unpack("<I", bytes(buffer.data[32:]))
            commands = [[w & 0xFFFF, w >> 16, *(next(words) if w & 0x4000 else ())] for (w,) in words]
            change(commands)
            body = b"".join(struct.pack("<HHI"[: len(command) + 1], *command) for command in commands)
            buffer.data = list(header + struct.pack("<HH", 2, len(body) // 4) + body)
            tensor.shape = [len(buffer.data)]

        return rewrite(source, target, edit)

    return copy
