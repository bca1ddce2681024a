// The input controls of a speech model: the recorder, and the spoken language.

/** @import { ModelDetails } from "../api/types.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Scene } from "../state/scene.js" */
import { _, locale } from "../lib/i18n.js";
import { isRecording, startRecording, stopRecording } from "../state/audio-recording.js";
import { FRAMES_PER_POSITION, getAudioSettings } from "../state/media.js";
import { buildButton, buildSelect } from "../ui/controls.js";
import { SINGLE_CLICK_PROPS } from "../ui/double-click.js";
import { formatLanguageName } from "./model-picker.js";

const LANGUAGE_POSITION = 1;

/** A model's own code may not be a valid language tag. @param {string} code */
function formatSpokenLanguage(code) {
  return (/^[a-z]{2,3}$/.test(code) && formatLanguageName(code)) || code;
}

/** @param {Scene} scene @param {string[]} codes */
function buildLanguageSelect(scene, codes) {
  const languages = codes.map((code) => ({ code, name: formatSpokenLanguage(code) }));
  const { compare } = new Intl.Collator(locale);
  languages.sort((first, second) => compare(first.name, second.name));
  const token = scene.snapshot?.experiment.language ? undefined : scene.snapshot?.run.tokens.decoder[LANGUAGE_POSITION];
  const detected = languages.find(({ code }) => token?.text === `<|${code}|>`);
  return buildSelect(
    _("Spoken language"),
    [
      detected ? _("Detected: {language}", { language: detected.name }) : _("Detect the language"),
      ...languages.map(({ name }) => name),
    ],
    1 + languages.findIndex(({ code }) => code === scene.state.experiment.language),
    (index) => scene.updateState({ language: languages[index - 1]?.code, continuation: undefined }),
  );
}

/** @param {Scene} scene @param {ModelDetails} model @returns {Child[]} */
export function buildAudioControls(scene, model) {
  const media = getAudioSettings(model);
  if (!media) return [];
  const maxSeconds = (media.position_count * FRAMES_PER_POSITION * media.hop_length) / media.sample_rate;
  return [
    isRecording(scene)
      ? buildButton(_("Stop recording"), () => stopRecording(scene), { ...SINGLE_CLICK_PROPS, class: "danger" })
      : buildButton(_("Record"), (event) => startRecording(scene, maxSeconds, event.currentTarget), SINGLE_CLICK_PROPS),
    media.languages.length > 0 && buildLanguageSelect(scene, media.languages),
  ];
}
