from dataclasses import replace

import pytest

import onert_core as oc
from support import constant, fed, model_bytes, node

torch = pytest.importorskip("torch")


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.dense, self.relu = torch.nn.Linear(8, 8), torch.nn.ReLU()
        self.drop, self.out = torch.nn.Dropout(), torch.nn.Tanh()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        self.calls += 1
        return self.out(self.drop(self.relu(self.dense(x))) + x)


def converted(module, wrong=None):
    """The module as litert-torch writes it, with ReLU fused. `wrong` names one op to get wrong."""
    nodes, x = [], fed("float32", (2, 8), "x")

    def add(scope, *arguments, **options):
        made = node(*arguments, **options)
        nodes.append(replace(made, outputs=(replace(made.outputs[0], name=scope),)))
        return nodes[-1].outputs[0]

    for number, block in enumerate(module):
        scope = f"torch.nn.modules.container.Sequential/tests.Block_{number}"
        weights, bias = (p.detach().numpy() for p in block.dense.parameters())
        hidden = add(
            f"{scope}/torch.nn.ReLU_relu;;{scope}/torch.nn.Linear_dense;1",
            "FULLY_CONNECTED",
            x,
            constant(weights.T if wrong == f"{number}.dense" else weights),
            constant(bias),
            fused_activation_function="RELU",
        )
        total = add(f"{scope};", "SUB" if wrong == str(number) else "ADD", hidden, x)
        x = add(f"{scope}/torch.nn.Tanh_out;", "SIN" if wrong == f"{number}.out" else "TANH", total)
    return model_bytes(nodes)


@pytest.fixture
def module():
    torch.manual_seed(0)
    return torch.nn.Sequential(Block(), Block())


@pytest.mark.parametrize("wrong", [None, "0.dense", "0", "0.out", "1.dense", "1", "1.out"])
def test_the_first_module_that_differs_is_named(module, wrong):
    report = oc.compare(module, converted(module, wrong), inputs=(torch.randn(2, 8),))
    assert report.module == wrong
    assert report.passed == (wrong is None)


def test_the_module_is_left_as_it_was(module):
    module[1].eval()
    x, random_state = torch.randn(2, 8), torch.get_rng_state()
    oc.compare(module, converted(module), inputs=x)
    with pytest.raises(oc.InputError, match="the module cannot run"):
        oc.compare(module.double(), converted(module), inputs=x)
    assert (module[0].drop.training, module[1].drop.training) == (True, False)
    assert module[0].calls.item() == 0
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in module.modules())
    assert torch.equal(torch.get_rng_state(), random_state)


class Scaled(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.query = torch.nn.Linear(8, 8, bias=False)

    def forward(self, x):
        return torch.tanh(self.query(x) * 0.25)


@pytest.mark.parametrize(("last", "expected"), [("TANH", None), ("SIN", "")])
def test_a_factor_that_is_folded_into_the_weights_is_no_fault(last, expected):
    module = Scaled()
    weights = constant(module.query.weight.detach().numpy() * 0.25)
    product = node("FULLY_CONNECTED", fed("float32", (2, 8), "x"), weights)
    result = replace(product.outputs[0], name="tests.Scaled/torch.nn.Linear_query;")
    model = model_bytes([replace(product, outputs=(result,)), node(last, result)])
    assert oc.compare(module, model, inputs=torch.randn(2, 8)).module == expected
