"""The error for each cause of a failed download."""

from huggingface_hub import constants

from ..errors import Refusal
from .download_worker import DownloadFailure


def build_download_error(model_id: str, failure: DownloadFailure, expected_commit: str = "") -> Refusal:
    host = constants.ENDPOINT.rpartition("@")[2]  # without any credentials in the URL
    match failure:
        case {"cause": "offline"}:
            return Refusal(
                "download_offline",
                "{model} could not be downloaded, because HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set. "
                "Unset it and start Streamglass again.",
                model=model_id,
            )
        case {"cause": "storage", "detail": reason}:
            return build_storage_error(model_id, str(reason))
        case {"cause": "status", "detail": int(status)}:
            return _build_status_error(model_id, host, status)
        case {"cause": "commit", "detail": served_commit}:
            return Refusal(
                "download_wrong_commit",
                "{model} could not be downloaded from {host}, which serves commit {served} instead of {expected}. "
                "Set HF_ENDPOINT to another mirror, or unset it.",
                model=model_id,
                host=host,
                served=served_commit,
                expected=expected_commit,
            )
        case {"cause": "not_a_hub"}:
            return Refusal(
                "download_not_a_hub",
                "{model} could not be downloaded from {host}: the response is not from a Hugging Face hub. "
                "Check HF_ENDPOINT, and whether the network requires a login.",
                model=model_id,
                host=host,
            )
        case {"cause": "certificate"}:
            return Refusal(
                "download_bad_certificate",
                "{model} could not be downloaded from {host}: its TLS certificate is not trusted. "
                "If a proxy signs it, set SSL_CERT_FILE to the proxy's certificate.",
                model=model_id,
                host=host,
            )
    return Refusal(
        "download_failed",
        "{model} could not be downloaded from {host}. Check the connection and retry, or set HF_ENDPOINT to a mirror.",
        model=model_id,
        host=host,
    )


def build_storage_error(model_id: str, reason: str) -> Refusal:
    return Refusal(
        "cannot_save_download",
        "{model} could not be saved in the Hugging Face cache: {reason}. Free disk space, or set HF_HOME.",
        model=model_id,
        reason=reason,
    )


def build_worker_exit_error(model_id: str, exit_code: int) -> Refusal:
    return Refusal(
        "download_interrupted",
        "{model} could not be downloaded: the download process ended with exit code {exit_code}. Retry.",
        model=model_id,
        exit_code=exit_code,
    )


def _build_status_error(model_id: str, host: str, status: int) -> Refusal:
    params = {"model": model_id, "host": host, "status": status}
    match status:
        case 401:
            return Refusal(
                "download_unauthorized",
                "{model} could not be downloaded from {host}: the access token is missing or invalid "
                "(status {status}). Set HF_TOKEN to a valid token, or remove an expired one.",
                **params,
            )
        case 403:
            return Refusal(
                "download_forbidden",
                "{model} could not be downloaded from {host}: access is denied (status {status}). "
                "Check the permissions of HF_TOKEN and any proxy's rules, or set HF_ENDPOINT to a mirror.",
                **params,
            )
        case 404:
            return Refusal(
                "download_not_found",
                "{model} could not be downloaded from {host}: a file was not found there (status {status}). "
                "Set HF_ENDPOINT to a mirror that has this model, or unset it.",
                **params,
            )
        case 429:
            return Refusal(
                "download_rate_limited",
                "{model} could not be downloaded from {host}: there were too many requests (status {status}). "
                "Retry in a few minutes, or set HF_TOKEN for a higher rate limit.",
                **params,
            )
    return Refusal(
        "download_http_error",
        "{model} could not be downloaded from {host}, which responded with status {status}. "
        "Retry later, or set HF_ENDPOINT to a mirror.",
        **params,
    )
