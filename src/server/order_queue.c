#include "server/order_queue.h"

/* The link that points to the order, or with NULL the last one. */
static order **link_to(order_queue *self, const order *wanted) {
    order **link = &self->first;
    while (*link != wanted) {
        link = &(*link)->next;
    }
    return link;
}

static void put_last(order_queue *self, order *given) {
    given->next = NULL;
    *link_to(self, NULL) = given;
}

void order_queue_add(order_queue *self, order *given) {
    put_last(self, given);
    self->tasks += (int64_t)given->tasks.count;
}

static job_request next_request(const order *of) {
    const task *next = &of->tasks.at[of->dequeued];
    job_request request = of->request;
    request.prompt = next->prompt;
    request.media = next->media;
    request.prefill_bytes = next->prefill_bytes;
    return request;
}

static size_t running_tasks(const order *of) {
    return of->unfinished - (of->tasks.count - of->dequeued);
}

static int32_t free_slots(const engine *on) {
    int32_t count = 0;
    FOR_EACH_SLOT(slot, on) {
        count += !slot->job;
    }
    return count;
}

order *order_queue_choose(order_queue *self, engine *on) {
    int32_t spare = self->first ? free_slots(on) : 0;
    order *chosen = NULL;
    for (order *each = self->first; each && spare > 0; each = each->next) {
        /* One that needs several rounds anyway leaves a slot for whoever comes next. */
        bool holds_back = spare == 1 && running_tasks(each) > 0 &&
                          each->tasks.count > (size_t)on->model->sequence_count;
        job_request request = next_request(each);
        if (holds_back || !engine_has_slot(on, &request)) {
            continue;
        }
        if (!engine_has_room(on, &request)) {
            each->request.ticket = request.ticket > 0 ? request.ticket : engine_ticket(on);
        } else if (!chosen || running_tasks(each) < running_tasks(chosen)) {
            chosen = each;
        }
    }
    return chosen;
}

task *order_queue_take(order_queue *self, order *from, job_request *request) {
    *request = next_request(from);
    from->request.ticket = 0;
    *link_to(self, from) = from->next;
    if (++from->dequeued < from->tasks.count) {
        put_last(self, from);
    }
    self->tasks--;
    return &from->tasks.at[from->dequeued - 1];
}
