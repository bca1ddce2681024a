"""Chat templates that are written for the tests, in the styles of published ones."""

TEMPLATES = {
    # A default system message, and no start token.
    "headers": (
        "{% for message in messages %}"
        "{% if loop.first and message['role'] != 'system' %}{{ 'system: The cat' + eos_token + '\n' }}{% endif %}"
        "{{ message['role'] + ': ' + message['content'] + eos_token + '\n' }}"
        "{% endfor %}{% if add_generation_prompt %}assistant:{% endif %}"
    ),
    # The system message is part of the first turn. The layout depends on `trim_blocks` and `lstrip_blocks`.
    "brackets": """
        {%- set has_system = messages[0].role == 'system' %}
        {%- macro format_turn(text) %}[INST] {{ text | trim }} [/INST]{% endmacro %}
        {{- bos_token }}
        {% for message in messages[1 if has_system else 0:] %}
            {% if (message.role == 'user') != (loop.index0 % 2 == 0) %}
                {{ raise_exception('The roles must alternate.') }}
            {% elif message.role == 'assistant' %}
                {% generation %} {{ message.content.strip() ~ eos_token }}{% endgeneration %}
                {% continue %}
            {% endif %}
            {{ format_turn((messages[0].content ~ '\n' if has_system and loop.first else '') ~ message.content) }}
        {% endfor %}""",
    # Earlier replies lose their reasoning.
    "reasoning": """
        {%- set state = namespace(last_question=-1) %}
        {%- for message in messages[::-1] %}
            {%- if message.role == 'user' and not message.content.startswith('<result>') %}
                {%- set state.last_question = messages | length - loop.index %}{% break %}
            {%- endif %}
        {%- endfor %}
        {%- for message in messages %}
            {%- set content = message.content if message.content is string else '' %}
            {%- if '</think>' in content and loop.index0 < state.last_question %}
                {%- set content = content.split('</think>')[-1].lstrip('\n') %}
            {%- endif %}
            {{- bos_token + message.role + '\n' + content | trim + eos_token + '\n' }}
        {%- endfor %}
        {{- bos_token + 'assistant\n' if add_generation_prompt and tools is none }}""",
}
