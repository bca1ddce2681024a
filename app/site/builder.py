"""Building a static site: the pages, their scripts, the worker's Python, and the precomputed responses."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..http.assets import PLOTLY_PATH, AssetIndex
from ..i18n.languages import get_languages
from ..services.container import Services
from ..web.module_bundle import rewrite_specifiers
from .downloads import find_node_program
from .files import Download, Files, add_hashed_file, compress_json, compute_hash, pack_gzip_archive, pack_zstd_archive
from .licenses import collect_licenses
from .models import SiteModels, export_models
from .output_directory import install_site, list_owned_files
from .pages import get_page_filename, get_static_path, list_site_pages, render_site_page
from .precomputation import COMMON_GROUP, check_lesson_experiments, precompute_responses
from .runtime import collect_streamglass, get_deferred_archives, get_runtime_archives
from .scorm import check_suspend_data_length, write_scorm_package
from .worker.services import DATA_DIRECTORY_NAME, create_site_services

SERVICE_WORKER_NAME = "service-worker.js"  # at the root, which is its scope


def build_site(
    directory: Path,
    *,
    lesson_directory: Path | None = None,
    model_directory: Path | None = None,
    is_scorm: bool = False,
    report: Callable[[str], None] = print,
) -> None:
    """Write the site into `directory`, which changes only after every other step has succeeded."""
    list_owned_files(directory)
    with tempfile.TemporaryDirectory(prefix="streamglass-") as temporary_name:
        temporary_directory = Path(temporary_name)
        models = export_models(model_directory, temporary_directory / "models", report)
        services = create_site_services(temporary_directory, models.descriptions, lesson_directory)
        check_lesson_experiments(services)
        if is_scorm:
            check_suspend_data_length(services.course)
        find_node_program("node")
        report("Preparing the runtime. The first build downloads it with npm and pip.")
        files: Files = {}
        assets = AssetIndex()
        engine_options = _add_engine(files, services, models)
        report("Computing the first pictures, and writing the pages.")
        _add_pages(files, services, assets, engine_options)
        _add_service_worker(files, assets)
        files["licenses.txt"] = collect_licenses(models.licenses).encode()
        files[".nojekyll"] = b""  # Jekyll, on GitHub Pages, would convert the lesson files to HTML

        site_directory = temporary_directory / "site"
        for path, content in files.items():
            (site_directory / path).parent.mkdir(parents=True, exist_ok=True)
            (site_directory / path).write_bytes(content)
        if is_scorm:
            write_scorm_package(site_directory, services.course, assets)
        install_site(site_directory, directory)


def _add_engine(files: Files, services: Services, models: SiteModels) -> dict[str, Any]:
    """Add the worker's archives, and return the options of static/site/engine.js."""
    data = {f"lessons/{lesson.filename}": lesson.source.encode() for lesson in services.course.custom_lessons.values()}
    data["models.json"] = json.dumps([asdict(description) for description in models.descriptions]).encode()
    data["character-classes.json"] = json.dumps(models.character_classes).encode()
    data |= {
        f"locales/{code}.mo": language.mo_content for code, language in get_languages().items() if language.mo_content
    }
    archives = get_runtime_archives()
    archives["streamglass"] = pack_zstd_archive(collect_streamglass() | _add_data_prefix(data))
    model_downloads: dict[str, Download] = {}
    for model_id, model_files in models.files.items():
        archive = pack_gzip_archive(
            _add_data_prefix({f"models/{model_id}/{name}": content for name, content in model_files.items()})
        )
        model_downloads[model_id] = add_hashed_file(files, "data/model.bin", archive)
    downloads = {name: add_hashed_file(files, f"runtime/{name}.bin", content) for name, content in archives.items()}
    library_downloads = {
        path: add_hashed_file(files, "data/library.bin", content) for path, content in get_deferred_archives().items()
    }
    return {"archives": downloads, "models": model_downloads, "libraries": library_downloads}


def _add_data_prefix(files: Files) -> Files:
    return {f"{DATA_DIRECTORY_NAME}/{path}": content for path, content in files.items()}


def _add_pages(files: Files, services: Services, assets: AssetIndex, engine_options: dict[str, Any]) -> None:
    module_names = sorted(name for name in assets.paths if name.endswith(".js") and name != PLOTLY_PATH.name)
    plain_names = sorted(assets.paths.keys() - module_names)
    files |= {get_static_path(assets) + name: assets.paths[name].read_bytes() for name in plain_names}
    bundle = {
        "modules": {
            name: rewrite_specifiers(name, assets.paths[name].read_text("utf-8"), assets.paths) for name in module_names
        },
        "files": plain_names,
    }
    bundle_path = add_hashed_file(files, "data/modules.bin", compress_json(bundle))["path"]

    data_paths: dict[str, dict[str, str]] = {}  # by language and group
    for code, language in get_languages().items():
        data_paths[code] = {}
        for group, responses in precompute_responses(services, code).items():
            catalog = {"messages": language.messages, "errors": language.errors} if group == COMMON_GROUP else None
            content = compress_json({"responses": responses, "catalog": catalog})
            data_paths[code][group] = add_hashed_file(files, f"data/{code}.bin", content)["path"]
        for slug in services.course.slugs:
            files[f"lessons/{slug}/{code}/{slug}.md"] = services.course.read_source(
                slug, language.translations
            ).encode()

    for page, variables in list_site_pages(services.course):
        groups = dict.fromkeys([COMMON_GROUP, variables.get("slug", COMMON_GROUP)])
        data = {code: [paths[group] for group in groups if group in paths] for code, paths in data_paths.items()}
        boot_options = {"bundle": bundle_path, "data": data, "engine": engine_options}
        files[get_page_filename(page.path)] = render_site_page(page, variables, assets, boot_options).encode()


def _add_service_worker(files: Files, assets: AssetIndex) -> None:
    """Its script changes whenever a file does, which makes browsers install it again."""
    version = compute_hash(repr([(path, compute_hash(content)) for path, content in files.items()]).encode())
    site = {"version": version, "paths": sorted(files)}
    script = assets.paths[f"site/{SERVICE_WORKER_NAME}"].read_text("utf-8")
    files[SERVICE_WORKER_NAME] = f"self.site = {json.dumps(site)};\n\n{script}".encode()
