// The types of a scene. docs/page.md lists the selection fields.

/** @import { Experiment, ModelDetails, RunResponse, SamplingSettings, StackName } from "../api/types.js" */

/**
 * What is selected in the UI. The keys are stored in links and lesson files. A view may add its own keys.
 * @typedef {{stack?: StackName, position?: number, station?: string, head?: number, key?: number, tab?: string,
 *   focus?: string, cell?: {name: string, index: number[]}, tool?: string, difference?: boolean, sampling?: SamplingSettings & {greedy?: boolean},
 *   [field: string]: any}} SceneSelection
 */

/** @typedef {{experiment: Experiment, selection: SceneSelection}} SceneState */

/**
 * A scene state with its run. `selection` contains only what exists in `run`. `stack` and `position` identify the
 * focused token, which defaults to the predicting token. `outputStack` produces the logits, and `outputPosition` is the
 * logits row to display.
 * @typedef {SceneState & {model: ModelDetails, run: RunResponse, stack: StackName, position: number,
 *   outputStack: StackName, outputPosition: number}} Snapshot
 */

export {};
