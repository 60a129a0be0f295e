"""The model ids that the course uses. When a provider retires one, change it here."""

CLAUDE = "claude-haiku-5-5"
CLAUDE_STRONG = "claude-sonnet-5-6"  # More expensive, and it always thinks.
GPT = "gpt-6-luna"
GEMINI = "gemini-4-hydrogen"

# On Chat Completions, newer GPT models take tools only with their reasoning switched off.
GPT_CHAT = "gpt-5.4-mini"
