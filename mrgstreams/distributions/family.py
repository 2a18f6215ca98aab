"""The base class of each family of public methods."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from mrgstreams.distributions.request import Options, RequestBuilder


class Family[Result](ABC):
    """The methods of related distributions. An interface implements `_draw` to supply the state."""

    # For each method that accepts Theano's positional order, the arguments that follow the size.
    _positional: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    # Whether every call that was valid in Theano keeps its meaning.
    _like_theano = False

    @abstractmethod
    def _draw(
        self,
        request_builder: RequestBuilder,
        size: Any,
        arguments: tuple[Any, ...],
        options: Options,
    ) -> Result: ...
