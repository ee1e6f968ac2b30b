"""Helpers for rewriting ONNX graphs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper


def parse_nodes(text: str) -> list[onnx.NodeProto]:
    """From ONNX's text syntax."""
    return list(onnx.parser.parse_graph(f"nodes () => () {{\n{text}\n}}").node)


def subgraph(nodes: Sequence[onnx.NodeProto], output: str, *inputs: str) -> onnx.GraphProto:
    """A branch or a loop's body, from integers to floats. It reads its weights from the graph around it."""
    integers = [helper.make_tensor_value_info(name, onnx.TensorProto.INT64, None) for name in inputs]
    floats = [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)]
    return helper.make_graph(nodes, output, integers, floats)


def add_constants(graph: onnx.GraphProto, constants: Mapping[str, np.ndarray]) -> None:
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())


def every_node(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """With those in their branches and bodies."""
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from every_node(attribute.g.node)


def rename(graph: onnx.GraphProto, new_names: Mapping[str, str]) -> None:
    for node in every_node(graph.node):
        for names in (node.input, node.output):
            names[:] = [new_names.get(name, name) for name in names]


def split_at(nodes: Sequence[onnx.NodeProto], tensor: str) -> tuple[list[onnx.NodeProto], list[onnx.NodeProto]]:
    """Of sorted nodes without subgraphs: those that the tensor is computed from, and the others."""
    needed, before, after = {tensor}, [], []
    for node in reversed(nodes):
        if needed.isdisjoint(node.output):
            after.append(node)
        else:
            before.append(node)
            needed.update(filter(None, node.input))
    return before[::-1], after[::-1]


def set_nodes(graph: onnx.GraphProto, nodes: Sequence[onnx.NodeProto]) -> None:
    """Also drops the weights that no node reads any more, and the shapes that were noted for the old nodes."""
    del graph.node[:], graph.value_info[:]
    graph.node.extend(nodes)
    read = {name for node in every_node(nodes) for name in node.input}
    for position in reversed(range(len(graph.initializer))):
        if graph.initializer[position].name not in read:
            del graph.initializer[position]


def move_float_weights_inward(graph: onnx.GraphProto) -> None:
    """Give each weight of a float product to the innermost graph that holds all its readers.

    ONNX Runtime packs a weight ahead of time only for readers at most one graph further in. Unpacked, a float product's
    last bits depend on the number of threads. The INT8 weights stay: moving them gains 13% in speed, but the runtime
    then holds them several times over.
    """
    bodies = [attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")]
    read_inside = [{name for node in every_node(body.node) for name in node.input} for body in bodies]
    movable = {node.input[1] for node in every_node(graph.node) if node.op_type == "MatMul"}
    movable -= {name for node in graph.node for name in node.input}
    for position in reversed(range(len(graph.initializer))):
        name = graph.initializer[position].name
        readers = [body for body, names in zip(bodies, read_inside, strict=True) if name in names]
        if name in movable and len(readers) == 1:
            readers[0].initializer.append(graph.initializer.pop(position))
    for body in bodies:
        move_float_weights_inward(body)
