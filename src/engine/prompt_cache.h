/* Which sequence a new job gets, and what it needn't decode again.
 *
 * A sequence keeps its tokens when its job is retired. The choice goes by likeness, but what is
 * reused is always an exact prefix of the prompt, so a bad choice costs only time. */
#ifndef REINS_PROMPT_CACHE_H
#define REINS_PROMPT_CACHE_H

#include "engine/engine.h"

/* The free sequence for a request with this gist, or NULL. */
job *prompt_cache_choose(const engine *self, const job_request *request, const token_list *gist);

/* Takes the sequence back to what it has of the prompt, or fills it from one that has more, and
 * makes the prompt its tokens. Returns false, with nothing changed, if memory runs out. */
bool prompt_cache_load(const engine *self, job *fresh, const job_request *request);

/* Before each pass, for a job with a `leader`: copies from that one once it has read far enough. */
void prompt_cache_follow(job *follower);

#endif
