// The scenes of a lesson step, and the views mounted on them.

/** @import { StepScene, ViewSpec } from "../../api/types.js" */
/** @import { View, ViewContext } from "../../panel/mount.js" */
/** @import { StepRecord } from "../../state/step-record.js" */
/** @import { SceneSelection, SceneState } from "../../state/types.js" */
import { catchApiError } from "../../api/errors.js";
import { sleep } from "../../lib/async.js";
import { buildElement } from "../../lib/dom.js";
import { _ } from "../../lib/i18n.js";
import { mountView } from "../../panel/mount.js";
import { ROLE_LABELS, listEarlierMessages } from "../../state/chat.js";
import { formatMediaName } from "../../state/media.js";
import { Scene } from "../../state/scene.js";
import { applySceneChanges, recordSceneChanges } from "../../state/step-record.js";
import { buildIconButton } from "../../ui/controls.js";
import { findView, listTools, renderView } from "../../views/registry.js";
import { SELECTION_REFERENCE_FIELDS, resolveTokenReferences } from "./token-references.js";

/** Identifies the inspector that is added to a step without one. It is not a registry id. */
const ON_DEMAND_INSPECTOR = "on-demand-inspector";
const RENDER_POLL_MS = 60;

/**
 * Render the view `id` for a side-by-side comparison: titled by its model, and without controls.
 * @param {string} id @param {ViewContext} context
 */
async function renderComparisonView(id, context) {
  const content = await renderView(id, context);
  if (!content) return null;
  return {
    title: _(context.model.title),
    caption: content.title,
    body: content.body,
    isStandalone: content.isStandalone,
  };
}

/**
 * If the run fails, the selection is empty and the scene reports the error.
 * @param {Pick<StepScene, "run" | "select">} spec
 */
async function resolveSceneState({ run, select }) {
  /** @type {SceneSelection} */
  const selection = await resolveTokenReferences(select, run, SELECTION_REFERENCE_FIELDS).catch(
    (error) => (catchApiError(error), {}),
  );
  return { experiment: run, selection };
}

/** @param {StepScene} stepScene @param {string} name @param {Partial<StepScene["run"]>} [inputFields] */
function resolveTryState({ tries, select }, name, inputFields) {
  return resolveSceneState({
    run: { ...tries[name].run, ...inputFields },
    select: { ...select, ...tries[name].select },
  });
}

export class StepViews {
  /** The mounted views. @type {(string | ViewSpec)[]} */
  #entries = [];
  /** @type {(() => void)[]} */
  #unmountCallbacks = [];
  #isClosed = false;
  /** The selection that the step or its last try specified. @type {SceneSelection} */
  #stepSelection;
  /** The state of the step or of its last try, with the lesson's own text. @type {SceneState} */
  #baseState;

  /** @param {HTMLElement} element @param {StepScene} stepScene */
  static async createViews(element, stepScene) {
    const viewSpecs = stepScene.show.filter((entry) => typeof entry !== "string");
    const resolveTry = async (/** @type {string} */ name) =>
      /** @type {const} */ ([name, await resolveTryState(stepScene, name)]);
    const [scenes, tryEntries] = await Promise.all([
      Promise.all([stepScene, ...viewSpecs].map(async (spec) => new Scene(await resolveSceneState(spec)))),
      Promise.all(Object.keys(stepScene.tries).map(resolveTry)),
    ]);
    return new StepViews(
      element,
      stepScene,
      scenes[0],
      new Map(viewSpecs.map((viewSpec, index) => [viewSpec, scenes[index + 1]])),
      new Map(tryEntries),
    );
  }

  /**
   * @param {HTMLElement} element
   * @param {StepScene} stepScene
   * @param {Scene} scene
   * @param {Map<ViewSpec, Scene>} otherScenes
   * @param {Map<string, SceneState>} tryStates
   */
  constructor(element, stepScene, scene, otherScenes, tryStates) {
    this.element = element;
    this.stepScene = stepScene;
    this.scene = scene;
    this.otherScenes = otherScenes;
    this.tryStates = tryStates;
    this.initialState = this.#baseState = scene.state;
    this.#stepSelection = scene.state.selection;
  }

  /** Whether the scene differs from its initial state. */
  get isModified() {
    return JSON.stringify(this.scene.state) !== JSON.stringify(this.initialState);
  }

  get isRunning() {
    return [this.scene, ...this.otherScenes.values()].some((scene) => scene.isRunning);
  }

  /** The state to open in the explorer, with the step's tool selected. */
  get state() {
    const { state, snapshot } = this.scene;
    const openTool = snapshot && listTools(snapshot).find(({ id }) => this.#entries.includes(id));
    return { ...state, selection: { tool: openTool?.id, ...state.selection } };
  }

  /** Build the model title and input text, or null if no mounted view reads the scene's text. */
  buildInputSummary() {
    const { snapshot } = this.scene;
    if (!snapshot || this.#entries.every((entry) => typeof entry !== "string" || findView(entry)?.isStandalone))
      return null;
    const { text, media, target, chat } = snapshot.experiment;
    const buildRoleLabel = (/** @type {string} */ role) => buildElement("small", {}, ROLE_LABELS[role]);
    const earlierMessages = listEarlierMessages(chat).flatMap(({ role, content }) => [
      buildRoleLabel(role),
      buildElement("bdi", {}, content),
    ]);
    return buildElement(
      "p",
      { class: "input-summary" },
      buildElement("b", {}, _(snapshot.model.title)),
      " ",
      earlierMessages,
      chat && buildRoleLabel("user"),
      buildElement("bdi", {}, media ? formatMediaName(media, snapshot.model) : text),
      target ? [" → ", buildElement("bdi", {}, target)] : [],
    );
  }

  /** An empty `show` mounts the explorer's default views. @param {(string | ViewSpec)[]} show */
  mountViews(show = this.stepScene.show) {
    const requestedViews = show.length ? show : [this.stepScene.select.tool ? "tool" : "belts", "inspector", "output"];
    const needsInspector =
      !requestedViews.includes("inspector") &&
      requestedViews.some((entry) => typeof entry === "string" && findView(entry)?.selectsSublayer);
    const entries = needsInspector ? requestedViews.toSpliced(1, 0, ON_DEMAND_INSPECTOR) : requestedViews;
    if (this.#isClosed || JSON.stringify(entries) === JSON.stringify(this.#entries)) return;
    this.#unmountCallbacks.forEach((unmountView) => unmountView());
    this.#entries = entries;
    const sections = entries.map(() => Object.assign(document.createElement("section"), { hidden: true }));
    const secondaryContainer = Object.assign(document.createElement("div"), { className: "secondary-views" });
    secondaryContainer.append(...sections.slice(1));
    this.element.dataset.layout = this.stepScene.layout;
    this.element.replaceChildren(sections[0], secondaryContainer);
    this.#unmountCallbacks = entries.map((entry, index) => {
      const usesMainScene = typeof entry === "string";
      const id = usesMainScene ? entry : entry.view;
      sections[index].dataset.view = id;
      sections[index].toggleAttribute("data-dense", Boolean(findView(id)?.isDense));
      if (entry === ON_DEMAND_INSPECTOR) return this.#mountOnDemandInspector(sections[index]);
      if (usesMainScene) return mountView(sections[index], (context) => renderView(id, context), this.scene);
      return mountView(
        sections[index],
        (context) => renderComparisonView(id, context),
        this.otherScenes.get(entry) ?? this.scene,
      );
    });
  }

  /**
   * Mount an inspector that is visible only while the selection differs from the step's.
   * @param {HTMLElement} section
   */
  #mountOnDemandInspector(section) {
    const restoreSelection = () => {
      const { stack, position, station: sublayer, head, key, cell, focus } = this.#stepSelection;
      this.scene.updateSelection({ stack, position, station: sublayer, head, key, cell, focus });
    };
    /** @type {View} */
    const renderChangedSelection = (context) => {
      const { station: sublayer, head, position } = context.selection;
      const stepSelection = this.#stepSelection;
      return sublayer === stepSelection.station && head === stepSelection.head && position === stepSelection.position
        ? null
        : renderView("inspector", context);
    };
    return mountView(section, renderChangedSelection, this.scene, () => [
      buildIconButton("close", _("Close"), restoreSelection),
    ]);
  }

  /** @param {string | undefined} tryName */
  #getBaseState(tryName) {
    return this.tryStates.get(tryName ?? "") ?? this.initialState;
  }

  /**
   * Load `state`, which derives from the try `tryName` or else from the initial scene, and mount its views.
   * @param {SceneState} state @param {string | undefined} tryName @param {SceneSelection} stepSelection
   */
  #loadState(state, tryName, stepSelection) {
    this.#baseState = this.#getBaseState(tryName);
    this.#stepSelection = stepSelection;
    this.scene.replaceState(state, { gesture: "load" });
    this.mountViews((tryName && this.stepScene.tries[tryName].show) || undefined);
  }

  /**
   * Apply the try `name` to the step's initial scene. User-entered text is kept unless the try sets its own input.
   * @param {string} name
   */
  async applyTry(name) {
    const { run } = this.stepScene.tries[name];
    const initialExperiment = this.stepScene.run;
    const { model, text, target } = this.scene.state.experiment;
    // The text of an earlier try is not user-entered.
    const isUserText = text !== this.#baseState.experiment.text || target !== this.#baseState.experiment.target;
    const keepsUserText =
      isUserText &&
      run.model === model &&
      initialExperiment.model === model &&
      run.text === initialExperiment.text &&
      run.target === initialExperiment.target;
    const state = await resolveTryState(this.stepScene, name, keepsUserText ? { text, target } : {});
    this.#loadState(state, name, state.selection);
  }

  /** Wait until every scene has run and every view has rendered, or the views are unmounted. */
  async waitUntilRendered() {
    do await sleep(RENDER_POLL_MS);
    while (!this.#isClosed && (this.isRunning || this.element.querySelector(":is(.view, sg-plot)[aria-busy=true]")));
  }

  /** Scroll the first view into the viewport after it renders. In one column, the views are below the text. */
  async scrollIntoView() {
    await this.waitUntilRendered();
    if (!this.#isClosed) this.element.querySelector(".view:not([hidden])")?.scrollIntoView({ block: "nearest" });
  }

  recordChanges() {
    return recordSceneChanges(this.#baseState, this.scene.state);
  }

  /** Load the last try of `record` with its changes. An empty record loads the initial scene. @param {StepRecord} record */
  restoreScene(record) {
    const tryName = record.tries?.at(-1);
    const baseState = this.#getBaseState(tryName);
    this.#loadState(applySceneChanges(baseState, record), tryName, baseState.selection);
  }

  unmountViews() {
    this.#isClosed = true;
    this.#unmountCallbacks.forEach((unmountView) => unmountView());
    this.element.replaceChildren();
  }
}
