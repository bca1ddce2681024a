"""The declaration of an endpoint. A handler's annotations are its schemas:

    @group.declare_endpoint("POST", "/api/loss", is_cached=True)
    def compute_losses(body: ExperimentRequest, context: RequestContext) -> LossReport: ...

`body` is a pydantic model, or `bytes` for a raw body. For GET, and for a POST whose path has parameters, its fields
are the path and query parameters.
A job's handler validates the request, and then returns a `Job[Result, Progress]`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_origin

from pydantic import ValidationError

from streamglass.model.analysis.jobs import Job

from ..core.errors import convert_validation_error
from ..services.context import RequestContext

type HttpMethod = Literal["GET", "POST"]
type Handler = Callable[[Any, RequestContext], Any]

PATH_PARAMETER_PATTERN = re.compile(r"\{(\w+)\}")
# One segment, or two for a hub model. A second segment that is the name of an operation is not part of the id.
MODEL_ID_REGEX = "[^/]+(?:/(?!(?:archive|download|load|rename)$)[^/]+)?"


@dataclass(frozen=True)
class Endpoint:
    method: HttpMethod
    path: str
    handler: Handler
    tag: str
    is_cached: bool  # the response depends only on the body and its experiment's model, so it is reused
    is_metadata: bool  # the handler runs no model, so a server executes it outside the scheduler
    is_batched: bool  # apart from its run, the handler or each step multiplies few rows, so it can share a pass
    is_upload: bool  # `body` is a file's content, which HTTP carries as the field `file` of a multipart form

    @cached_property
    def request_schema(self) -> Any:
        return self.handler.__annotations__["body"]

    @cached_property
    def response_schema(self) -> Any:
        return self.handler.__annotations__["return"]

    @cached_property
    def is_job(self) -> bool:
        return get_origin(self.response_schema) is Job

    @cached_property
    def path_pattern(self) -> re.Pattern[str]:
        """Matches the paths of this endpoint, with a named group for each path parameter."""
        path = self.path.replace("/models/{id}", f"/models/(?P<id>{MODEL_ID_REGEX})")
        return re.compile(PATH_PARAMETER_PATTERN.sub(r"(?P<\1>[^/]+)", path))

    @cached_property
    def has_body(self) -> bool:
        return self.method == "POST" and not self.path_pattern.groupindex

    def validate_body(self, value: Any, context: RequestContext | None = None) -> Any:
        """Return the decoded JSON `value` as an instance of `request_schema`. A raw body is returned unchanged.

        Each upload's id is resolved in the session of `context` here, before any cache is consulted.
        """
        if self.request_schema is bytes:
            return value
        try:
            return self.request_schema.model_validate(
                value, from_attributes=True, context=context and context.get_media
            )
        except ValidationError as error:
            raise convert_validation_error(error, self.path_pattern.groupindex) from None

    def validate_parameters(self, path_parameters: Mapping[str, str], query_parameters: Mapping[str, str]) -> Any:
        """Return the parameters of a request without a body as a `request_schema`. Unknown ones are ignored."""
        parameters, names = {**query_parameters, **path_parameters}, self.request_schema.model_fields
        return self.validate_body({name: parameters[name] for name in names if name in parameters})


@dataclass(frozen=True)
class EndpointGroup:
    tag: str  # the group's name in the OpenAPI schema
    endpoints: list[Endpoint] = field(default_factory=list)

    def declare_endpoint[Function: Handler](
        self,
        method: HttpMethod,
        path: str,
        *,
        is_cached: bool = False,
        is_metadata: bool = False,
        is_batched: bool = False,
        is_upload: bool = False,
    ) -> Callable[[Function], Function]:
        def register_handler(handler: Function) -> Function:
            self.endpoints.append(
                Endpoint(method, path, handler, self.tag, is_cached, is_metadata, is_batched, is_upload)
            )
            return handler

        return register_handler
