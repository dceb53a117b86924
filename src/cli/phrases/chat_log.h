/* Reads saved chats: SillyTavern's JSONL, OpenAI's messages as JSON or JSONL, and plain text. */
#ifndef REINS_PHRASES_CHAT_LOG_H
#define REINS_PHRASES_CHAT_LOG_H

#include "cli/phrases/corpus.h"
#include "reins.h"

/* All of a baseline is BY_BASELINE, whoever wrote it. */
reins_status chat_log_read(const char *path, bool is_baseline, corpus *into, reins_error *error);

#endif
