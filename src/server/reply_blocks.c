#include "server/reply_blocks.h"

#include "chat/json_text.h"

void reply_blocks_end(reply_block *block, completion *self, const block_writer *writer) {
    if (block->kind != BLOCK_NONE) {
        writer->end(self, block);
        reply_blocks_free(block);
        *block = (reply_block){.index = block->index + 1};
    }
}

static void begin(reply_block *block, completion *self, block_kind kind, const chat_call *call) {
    block->kind = kind;
    if (kind == BLOCK_CALL) {
        block->id = json_of_bytes(call->id);
        block->name = json_of_bytes(call->name);
        completion_require(self, block->id && block->name);
    }
}

void reply_blocks_take(reply_block *block, completion *self, const choice_output *from,
                       const block_writer *writer) {
    for (reply_event event; reply_reader_next(from->reader, &event);) {
        block_kind kind = event.kind == REPLY_TEXT        ? BLOCK_TEXT
                          : event.kind == REPLY_REASONING ? BLOCK_REASONING
                                                          : BLOCK_CALL;
        if (kind != block->kind || event.kind == REPLY_CALL_BEGINS) {
            reply_blocks_end(block, self, writer);
            begin(block, self, kind, &event.call);
            writer->begin(self, block);
        }
        if (event.text.size > 0) {
            completion_require(self,
                               buffer_append(&block->text, event.text.bytes, event.text.size));
            writer->more(self, block, event.text);
        }
    }
}

void reply_blocks_free(reply_block *block) {
    array_free(&block->text);
    json_decref(block->id);
    json_decref(block->name);
}

json_t *reply_block_arguments(const reply_block *call) {
    json_t *arguments = json_text_read(reply_block_text(call), 0, NULL);
    arguments = arguments ? arguments : json_text_read_cut(reply_block_text(call));
    return arguments ? arguments : json_object();
}
