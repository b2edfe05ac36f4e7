"""XLA itself, through jaxlib: its parser, its printer and its cost analysis."""

import functools
import gzip

from jaxlib import _hlo, _jax, xla_client


@functools.cache
def client():
    return xla_client.make_cpu_client()


def read_text(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode()


def proto_of(text):
    return _hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()


def printed(proto, constants=True):
    options = _hlo.HloPrintOptions()
    options.print_large_constants = constants
    options.print_backend_config = True
    options.print_metadata = True
    return _hlo.HloModule.from_serialized_hlo_module_proto(proto).to_string(options).splitlines()


def cost_of(text):
    cost = _jax.hlo_module_cost_analysis(client(), _hlo.hlo_module_from_text(text))
    return {key.replace(" ", "_"): cost.get(key, 0) for key in ("flops", "transcendentals", "bytes accessed")}
