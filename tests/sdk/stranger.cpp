// A detector in C++ that uses the ABI header alone: it reports each new highest value.
#include <pavcore/plugin.h>

#include <optional>

namespace
{

struct Record {
    std::optional<int64_t> highest;
};

int32_t create(pav_instance *self)
{
    self->state = new Record;
    self->host->subscribe(self, nullptr, PAV_INPUT_NUMERIC);
    return PAV_OK;
}

int32_t consume(pav_instance *self, const pav_batch *batch)
{
    auto &highest = static_cast<Record *>(self->state)->highest;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        const pav_value &value = batch->columns[0][row];
        if (value.kind != PAV_INT || (highest && value.as.i <= *highest))
            continue;
        highest = value.as.i;
        pav_finding finding{};
        finding.size = sizeof finding;
        self->host->report(self, batch, row, &finding);
    }
    return PAV_OK;
}

} // namespace

const pav_plugin *pav_plugin_entry()
{
    static pav_plugin plugin{};
    plugin.size = sizeof plugin;
    plugin.abi_version = PAV_ABI_VERSION;
    plugin.kind = PAV_DETECTOR;
    plugin.name = "stranger";
    plugin.summary = "Reports each new highest value";
    plugin.create = create;
    plugin.consume = consume;
    plugin.destroy = [](pav_instance *self) { delete static_cast<Record *>(self->state); };
    return &plugin;
}
