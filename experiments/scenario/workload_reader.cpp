#include "triode/experiments/scenario/workload_reader.hpp"

#include "triode/emu_core/time/quantities.hpp"
#include "triode/experiments/scenario/limits.hpp"
#include "triode/experiments/workload/models.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr Range<Duration> compute_range{0s, 1h};

std::optional<std::size_t> read_length(const Settings& table) {
  const auto size = table.size("size", {ByteSize{4}, max_tensor});
  if (size && size->bytes % bytes_per_value != 0)
    table.fail("size", "a value takes 4 bytes, so give a multiple of 4");
  return size ? std::optional{size->bytes / bytes_per_value} : std::nullopt;
}

// A time, or a percentage, as a share of `whole`.
std::optional<double> read_share_of(const Settings& table, std::string_view key, Duration whole,
                                    std::string_view name_of_whole) {
  return table.parsed(key, [&](std::string_view text) {
    if (text.ends_with('%')) return parse_share(text);
    const Duration time = parse_duration(text);
    if (time > whole) {
      throw InputError{fmt::format("give no more than {}, which is {}; or give a percentage",
                                   name_of_whole, to_string(whole))};
    }
    return whole > 0s ? std::chrono::duration<double>{time} / whole : 0;
  });
}

std::vector<Bucket> read_buckets(const Settings& table, const Workload& workload) {
  const std::vector<Settings> tables = table.tables("buckets");
  if (tables.empty() || tables.size() > max_buckets)
    table.fail("buckets", fmt::format("give 1 to {} buckets", max_buckets));
  const auto before_update =
      std::chrono::round<Duration>((1 - workload.update) * workload.schedule.compute);
  std::vector<Bucket> buckets;
  for (const Settings& each : tables) {
    each.allow_only({"size", "ready"});
    each.require({"size"});
    const std::size_t length = read_length(each).value_or(1);
    const double ready =
        read_share_of(each, "ready", before_update,
                      workload.update > 0 ? "`compute` less `update`" : "`compute`")
            .value_or(1);
    if (!buckets.empty() && ready < buckets.back().ready)
      each.fail("ready", "the bucket before is ready later; list them in the order of their times");
    buckets.push_back({length, ready});
  }
  return buckets;
}

// The keys that a job and a workload file share. Those that are there replace the workload's own.
void read_shared_keys(const Settings& table, Workload& workload) {
  Duration& compute = workload.schedule.compute;
  compute = table.duration("compute", compute_range).value_or(compute);
  workload.update = read_share_of(table, "update", compute, "`compute`").value_or(workload.update);
  if (table.has("buckets")) workload.buckets = read_buckets(table, workload);
  if (workload.length() > max_tensor.bytes / bytes_per_value)
    table.fail("buckets", fmt::format("together they take at most {}", to_string(max_tensor)));
}

Workload read_workload_file(const std::filesystem::path& path) {
  const Settings file = Settings::load(SettingsText::read(path), {});
  check_version(file, workload_version);
  file.allow_only({"version", "compute", "update", "buckets"});
  file.require({"compute", "buckets"});
  Workload workload;
  read_shared_keys(file, workload);
  return workload;
}

// Each bucket keeps its share of the whole, and has at least one value.
void resize(std::vector<Bucket>& buckets, std::size_t old_length, std::size_t length) {
  const auto spare = static_cast<double>(length - buckets.size());
  std::size_t old_end = 0;
  std::size_t end = 0;
  for (Bucket& bucket : buckets) {
    old_end += bucket.length;
    const auto next = static_cast<std::size_t>(
        std::round(spare * static_cast<double>(old_end) / static_cast<double>(old_length)));
    bucket.length = 1 + next - std::exchange(end, next);
  }
}

}  // namespace

Workload read_step(const Settings& job, JobId id, std::vector<std::string>& warnings) {
  if (job.has("model") && job.has("workload")) job.fail("workload", "give either this or `model`");
  Workload workload;
  if (const auto path = job.path("workload")) {
    workload = job.blaming("workload", [&] { return read_workload_file(*path); });
  } else if (auto model = job.parsed("model", ModelPreset::named)) {
    workload.buckets = std::move(model->buckets);
    workload.schedule.compute = model->compute;
    if (job.has("compute") &&
        (job.has("buckets") || (job.has("size") && workload.buckets.size() == 1))) {
      warnings.push_back(fmt::format(
          "job {}: it has its own `size` and `compute`, so its `model` is idle", id.value()));
    }
  }
  read_shared_keys(job, workload);
  const auto length = read_length(job);
  if (workload.buckets.empty()) {
    if (!length)
      job.fail("size", "a job needs a `size`, a `model`, `buckets` or a `workload`; add one");
    workload.buckets = {{*length}};
  } else if (length && *length != workload.length()) {
    if (*length < workload.buckets.size())
      job.fail("size", "give at least 4 bytes for each bucket");
    resize(workload.buckets, workload.length(), *length);
  }
  workload.schedule.micro_batches = job.count("micro_batches", {1, 65'536}).value_or(1);
  return workload;
}

}  // namespace triode
