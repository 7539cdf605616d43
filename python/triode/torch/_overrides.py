"""The methods of an attached model that must differ from stock DDP's."""

from typing import Any, Callable

from ._model_checks import STATIC_GRAPH, require_supported_join


def override_methods(ddp: Any, leaves_stragglers_out: bool, send_zeros: Callable[[], None]) -> None:
    def get_state() -> dict[str, Any]:
        """A copy is a stock model: it holds no worker, and loads where there is no Triode."""
        state = {name: value for name, value in type(ddp).__getstate__(ddp).items()
                 if name not in methods}
        if "_comm_hooks" in state:  # where PyTorch 2 keeps the hook, and with it the run
            state["_comm_hooks"] = []
        return state

    def join(*arguments: Any, **options: Any) -> Any:
        before = ddp._join_config
        context = type(ddp).join(ddp, *arguments, **options)
        try:
            require_supported_join(ddp, leaves_stragglers_out)
        except ValueError:
            ddp._join_config = before
            raise
        return context

    def set_static_graph() -> None:
        raise ValueError(STATIC_GRAPH)

    # A rank that has joined would run the hook outside a backward pass, where no step can finish.
    methods = {"__getstate__": get_state, "join": join, "_set_static_graph": set_static_graph,
               "_match_all_reduce_for_bwd_pass": send_zeros}
    vars(ddp).update(methods)
