"""The parts of `pkg_resources` that Theano's libraries use: versions and package data."""

import os
import pkgutil
from importlib import import_module, metadata
from typing import Any

from packaging.requirements import Requirement
from packaging.version import Version

from mrgstreams.compat.source.views import ViewSpec


class ResolutionError(Exception):
    pass


class DistributionNotFound(ResolutionError):
    pass


class VersionConflict(ResolutionError):
    pass


class Distribution:
    """An installed distribution that satisfies the requirement `specification`."""

    def __init__(self, specification: str) -> None:
        requirement = Requirement(specification)
        self.project_name = requirement.name
        self.key = requirement.name.lower()
        if self.key == "theano":
            theano = import_module("theano")
            self.version, self.location = theano.__version__, os.path.dirname(theano.__file__ or "")
        else:
            try:
                distribution = metadata.distribution(requirement.name)
            except metadata.PackageNotFoundError:
                raise DistributionNotFound(f"{requirement.name!r} is not installed") from None
            self.version, self.location = distribution.version, str(distribution.locate_file(""))
        self.parsed_version = Version(self.version)
        if not requirement.specifier.contains(self.version, prereleases=True):
            raise VersionConflict(f"{specification!r} is required, but {self.version} is installed")


def _get_resource_path(module_name: str, resource: str) -> str:
    directory = os.path.dirname(import_module(module_name).__file__ or "")
    return os.path.join(directory, *resource.split("/"))


def _open_resource(module_name: str, resource: str) -> Any:
    return open(_get_resource_path(module_name, resource), "rb")


def _read_resource(module_name: str, resource: str) -> bytes:
    with _open_resource(module_name, resource) as stream:
        return stream.read()


def _declare_namespace(name: str) -> None:
    package = import_module(name)
    package.__path__ = pkgutil.extend_path(package.__path__, name)


VIEWS = {
    "pkg_resources": ViewSpec(
        None,
        {
            "DistributionNotFound": DistributionNotFound,
            "ResolutionError": ResolutionError,
            "VersionConflict": VersionConflict,
            "declare_namespace": _declare_namespace,
            "get_distribution": Distribution,
            "iter_entry_points": lambda group: iter(metadata.entry_points(group=group)),
            "parse_version": Version,
            "require": lambda *specifications: [*map(Distribution, specifications)],
            "resource_exists": lambda *names: os.path.exists(_get_resource_path(*names)),
            "resource_filename": _get_resource_path,
            "resource_listdir": lambda *names: os.listdir(_get_resource_path(*names)),
            "resource_stream": _open_resource,
            "resource_string": _read_resource,
        },
    )
}
