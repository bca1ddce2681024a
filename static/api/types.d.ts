// API types, derived by path from the generated schema.d.ts. No response shape is restated here.

import type { paths } from "./schema.js";

/** Each operation of the schema, keyed by method and path, such as "POST /api/run". */
type Operations = {
  [
    Entry in {
      [Path in keyof paths]: {
        [Method in "get" | "post" | "delete"]: paths[Path][Method] extends { responses: unknown }
          ? [`${Uppercase<Method>} ${Path}`, paths[Path][Method]]
          : never;
      }["get" | "post" | "delete"];
    }[keyof paths] as Entry[0]
  ]: Entry[1];
};

export type Endpoint = keyof Operations;

/** Path and query parameters together. */
export type RequestParams<E extends Endpoint> = Operations[E]["parameters"] extends {
  path?: infer Path;
  query?: infer Query;
}
  ? (Path extends object ? Path : {}) & (Query extends object ? Query : {})
  : never;

export type RequestBody<E extends Endpoint> = Operations[E] extends { requestBody: { content: infer Content } }
  ? {
      [MediaType in keyof Content]: MediaType extends "application/json"
        ? Content[MediaType]
        : MediaType extends "multipart/form-data"
          ? FormData
          : string | Blob;
    }[keyof Content]
  : never;

/** With `retryWhenBusy` false, a 503 response is thrown as an ApiError. */
export type UntypedRequestOptions = { params?: {}; body?: unknown; signal?: AbortSignal; retryWhenBusy?: boolean };
export type RequestOptions<E extends Endpoint> = Omit<UntypedRequestOptions, "params" | "body"> & {
  params?: RequestParams<E>;
  body?: RequestBody<E>;
};

/** The endpoints whose request body has an `experiment` field, and the other fields of that body. */
export type ExperimentEndpoint = {
  [E in Endpoint]: "experiment" extends keyof RequestBody<E> ? ([RequestBody<E>] extends [never] ? never : E) : never;
}[Endpoint];
export type ExperimentFields<E extends Endpoint> = Omit<RequestBody<E>, "experiment"> & { experiment?: Experiment };

export type ResponseBody<E extends Endpoint> = Operations[E] extends {
  responses: { 200: { content: { "application/json": infer Body } } };
}
  ? Body
  : null;

export type JobEndpoint = {
  [E in Endpoint]: Operations[E] extends { responses: { 200: { content: { "application/jsonl": unknown } } } }
    ? E
    : never;
}[Endpoint];
type JobLine<E extends JobEndpoint> = Operations[E] extends {
  responses: { 200: { content: { "application/jsonl": infer Line } } };
}
  ? Line
  : never;
export type JobProgressLine<E extends JobEndpoint> = Exclude<JobLine<E>, { result: unknown } | { error: unknown }>;
export type JobResult<E extends JobEndpoint> = Extract<JobLine<E>, { result: unknown }>["result"];

export type ErrorBody = paths["/api/run"]["post"]["responses"][422]["content"]["application/json"];

export type Experiment = RequestBody<"POST /api/run">;
export type Ablation = NonNullable<Experiment["ablations"]>[number];
export type Patch = NonNullable<Experiment["patches"]>[number];
export type Steering = NonNullable<Experiment["steering"]>[number] & { scale: number };
export type Mask = NonNullable<Experiment["masks"]>[string];
export type StackName = RequestBody<"POST /api/journey">["stack"];
/** The same settings are sent to both endpoints, so a field that only one of them has is a type error. */
export type SamplingSettings = Pick<
  RequestBody<"POST /api/sampling">,
  Exclude<keyof RequestBody<"POST /api/generate">, "experiment" | "max_tokens">
>;
export type SourceTopic = RequestBody<"POST /api/source">["topic"];
export type SyntaxToken = ResponseBody<"POST /api/source">["functions"][number]["tokens"][number];

/** `tokens` and `stacks` have keys only for the stacks that the model has. */
export type RunResponse = ResponseBody<"POST /api/run">;
export type Token = RunResponse["tokens"][string][number];
export type PositionLayout = RunResponse["layouts"][string];
export type Prediction = RunResponse["next"][number];
export type SublayerOverview = RunResponse["stacks"][string]["stations"][number];
export type Thumbnails = NonNullable<SublayerOverview["thumbnails"]>;

export type ServerInfo = ResponseBody<"GET /api/server">;
export type ModelSummary = ResponseBody<"GET /api/models">[number];
export type ModelDetails = ResponseBody<"GET /api/models/{id}">;
export type ModelPart = ModelDetails["parts"][number];

export type Attribution = ResponseBody<"POST /api/attribution">;
export type PromptSetRequest = RequestBody<"POST /api/prompt-set">;
export type PromptPair = JobResult<"POST /api/prompt-set">["pairs"][number];
export type PromptMetric = JobResult<"POST /api/prompt-set">["metric"];
export type SetResult = JobResult<"POST /api/prompt-set/sweep">;
export type SetPart = SetResult["parts"][number];
export type StreamComparison = ResponseBody<"POST /api/compare">;
export type StackComparison = StreamComparison["stacks"][string];
export type LensPrediction = ResponseBody<"POST /api/lens">["guesses"][number];
export type PositionEncodings = ResponseBody<"POST /api/positions">;
export type RotationPair = PositionEncodings["schemes"]["rope"]["hands"][number];

export type TrainingInfo = ResponseBody<"GET /api/train">;
export type TrainingConfig = Required<Pick<TrainingInfo["defaults"], "size" | "positions" | "context" | "seconds">>;
export type SampleLanguage = RequestParams<"GET /api/train/samples/{language}">["language"];
export type TrainedModel = TrainingInfo["models"][number];
export type FilePreview = ResponseBody<"POST /api/train/preview">;
export type TrainingLine = JobProgressLine<"POST /api/train">;
export type TrainingPlan = Extract<TrainingLine, { plan: unknown }>["plan"];
export type TrainingEvaluation = Extract<TrainingLine, { validation_loss: unknown }>;
export type TrainingOutcome = ResponseBody<"GET /api/recording">["result"];

export type LessonSummary = ResponseBody<"GET /api/lessons">[number];
export type Lesson = ResponseBody<"GET /api/lessons/{slug}">;
export type LessonStep = Lesson["steps"][number];
export type StepScene = NonNullable<LessonStep["scene"]>;
export type ViewSpec = Exclude<StepScene["show"][number], string>;
export type ValueQuery = StepScene["figures"][string];
export type Claim = StepScene["claims"][number];
