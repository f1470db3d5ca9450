// Joins an experiment's own declarations with the window's and the instruments'.
#include "bench/experiment.h"

#include "bench/window.h"

// The entry at *index; else NULL, with *index less by the number of entries.
static const struct param *param_in(const struct param *params, size_t *index)
{
    for (; params && params->name; params++, --*index)
        if (!*index)
            return params;
    return NULL;
}

static const struct metric *metric_in(const struct metric *metrics, size_t *index)
{
    for (; metrics && metrics->name; metrics++, --*index)
        if (!*index)
            return metrics;
    return NULL;
}

const struct param *experiment_param(const struct experiment *experiment, size_t index)
{
    const struct param *found = param_in(experiment->params, &index);
    if (!found && experiment->windowed) {
        found = param_in(window_params, &index);
        for (size_t i = 0; !found && i < LIST_SIZE(instruments); i++)
            found = param_in(instrument_at(i)->params, &index);
    }
    return found || !experiment->more_params ? found : experiment->more_params(index);
}

const struct metric *experiment_metric(const struct experiment *experiment, size_t index)
{
    const struct metric *found = metric_in(experiment->metrics, &index);
    if (!found && experiment->windowed) {
        found = metric_in(window_metrics, &index);
        for (size_t i = 0; !found && i < LIST_SIZE(instruments); i++)
            found = metric_in(instrument_at(i)->metrics, &index);
    }
    return found;
}
