"""Rewrites of YOLOX-nano's graph that give the same numbers in less time under ONNX Runtime."""

from itertools import pairwise
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, numpy_helper
from onnx.helper import make_node, make_tensor_value_info

Nodes = list[NodeProto]
Weights = dict[str, np.ndarray]


def streamline(graph: Any, n_classes: int) -> None:
    """Rewrite `graph`. It gains the input ``classes``, and scores only those of its `n_classes`, in turn."""
    weights = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    nodes = _convolve_before_enlarging(_fold_focus(list(graph.node), weights), weights)
    nodes = _choose_classes(_chain_pools(nodes), weights, n_classes)
    graph.input.append(make_tensor_value_info("classes", TensorProto.INT64, [None]))
    del graph.node[:], graph.initializer[:]
    graph.node.extend(nodes)
    graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in weights.items())


def _fold_focus(nodes: Nodes, weights: Weights) -> Nodes:
    """Stacking the pixels of each 2x2 block as channels and convolving by 3x3 is one 6x6 convolution."""
    first = next(index for index, node in enumerate(nodes) if node.op_type == "Conv")
    _, kernel, bias = nodes[first].input
    # The stacked channels run by column in the block, then by row, then by colour.
    blocks = weights[kernel].reshape(-1, 2, 2, 3, 3, 3)
    weights[kernel] = blocks.transpose(0, 3, 4, 2, 5, 1).reshape(-1, 3, 6, 6)
    stem = make_node("Conv", ["images", kernel, bias], nodes[first].output, strides=[2, 2], pads=[2] * 4)
    return [stem, *nodes[first + 1 :]]


def _convolve_before_enlarging(nodes: Nodes, weights: Weights) -> Nodes:
    """The neck doubles a map's size, joins it to one as deep, and convolves by 1x1. Those steps commute."""
    resizes = {node.output[0]: node for node in nodes if node.op_type == "Resize"}
    joins = {node.output[0]: node.input for node in nodes if node.input[0] in resizes}
    rewritten = []
    for node in nodes:
        name = node.output[0]
        if node.input[0] in joins:
            (enlarged, fine), (_, kernel, bias) = joins[node.input[0]], node.input
            coarse, *scales = resizes[enlarged].input
            weights[f"{kernel} coarse"], weights[kernel] = np.split(weights[kernel], 2, axis=1)
            resize = make_node("Resize", [f"{name} coarse", *scales], [f"{name} enlarged"])
            resize.attribute.extend(resizes[enlarged].attribute)
            rewritten += [
                make_node("Conv", [coarse, f"{kernel} coarse"], [f"{name} coarse"]),
                resize,
                make_node("Conv", [fine, kernel, bias], [f"{name} fine"]),
                make_node("Add", [f"{name} fine", f"{name} enlarged"], [name]),
            ]
        elif name not in resizes and name not in joins:
            rewritten.append(node)
    return rewritten


def _chain_pools(nodes: Nodes) -> Nodes:
    """The maxima over 9x9 and 13x13 cells are those over 5x5, taken twice and three times."""
    for narrower, pool in pairwise(node for node in nodes if node.op_type == "MaxPool"):
        pool.input[0] = narrower.output[0]
        del pool.attribute[:]
        pool.attribute.extend(narrower.attribute)
    return nodes


def _choose_classes(nodes: Nodes, weights: Weights, n_classes: int) -> Nodes:
    gathers = []
    for node in nodes:
        if node.op_type == "Reshape":
            # 0 keeps the number of channels, whatever it is.
            weights[node.input[1]] = np.array([1, 0, -1], np.int64)
        elif node.op_type == "Conv" and len(weights[node.input[1]]) == n_classes:
            gathers += [make_node("Gather", [name, "classes"], [f"{name} chosen"]) for name in node.input[1:]]
            node.input[1:] = [each.output[0] for each in gathers[-2:]]
    return gathers + nodes
