"""A teacher's lesson, with one plain step and two questions."""

HOMEWORK_SOURCE = """\
# Deures: l'atenció

Before Tuesday.

```lesson
format: 1
run:
  model: tiny-gpt
  text: The cat sleeps on the
```

## Look

Look at the next token.

```scene
show: [output]
```

## Ablation

What does switching off attention 1 do?

- [ ] =1+1
- [x] The prediction changes, "注意力"

> It changed.

```scene
show: [output]
tries:
  ablate: {run: {ablations: [{station: decoder.1.self_attn}]}}
```

## Tokens

How many tokens does the model predict at a time?

- [x] One
- [ ] Three
"""


def write_lesson_files(directory, files):
    """`files` maps each filename to its text or bytes. Return `directory`."""
    for filename, content in files.items():
        (directory / filename).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory
