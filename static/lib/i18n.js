// gettext. The page embeds its message catalog, so `_` is usable during module evaluation.

/** @type {{messages: Record<string, string | string[]>, errors: Record<string, string>}} */
const catalog = JSON.parse(document.getElementById("catalog")?.textContent ?? '{"messages": {}, "errors": {}}');

export const locale = document.documentElement.lang || "en";

const listFormatter = new Intl.ListFormat(locale, { style: "narrow" });

/** Join `items` with the list separators of `locale`. @param {unknown[]} items */
export function formatList(items) {
  return listFormatter.format(items.map(String));
}

/**
 * Substitute placeholders in a single pass, so that braces in `values` are not interpreted.
 * @param {string} message @param {Record<string, unknown>} values
 */
function fillPlaceholders(message, values) {
  return message.replace(/\{(\w+)\}/g, (placeholder, name) =>
    Object.hasOwn(values, name) ? formatList([values[name]].flat()) : placeholder,
  );
}

/**
 * Translate `message` and substitute its `{placeholders}` from `values`.
 * @param {string} message @param {Record<string, unknown>} values
 */
export function _(message, values = {}) {
  const translation = catalog.messages[message];
  return fillPlaceholders(typeof translation === "string" ? translation : message, values);
}

/**
 * Translate a message with plural forms. `count` selects the form and fills `{count}`.
 * @param {string} singular @param {string} plural @param {number} count @param {Record<string, unknown>} values
 */
export function ngettext(singular, plural, count, values = {}) {
  const translation = catalog.messages[singular];
  const forms = Array.isArray(translation) ? translation : [singular, plural];
  return fillPlaceholders(forms[count === 1 ? 0 : forms.length - 1], {
    count: count.toLocaleString(locale),
    ...values,
  });
}

/**
 * Translate an API error by its `code`, or fall back to `detail`. `table_row` is the row of a table that caused it.
 * @param {{code: string, detail: string, params?: Record<string, unknown>}} error
 */
export function translateError({ code, detail, params }) {
  if (!Object.hasOwn(catalog.errors, code)) return detail;
  const message = fillPlaceholders(catalog.errors[code], params ?? {});
  return params?.table_row ? _("Row {row}: {message}", { row: params.table_row, message }) : message;
}
