#include "triode/experiments/sweep/shard.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <cstdlib>
#include <thread>

#include "triode/platform/formats/settings.hpp"

namespace triode {
namespace {

constexpr std::uint64_t max_shards = 1'000'000;

std::optional<std::size_t> variable(const char* name) {
  const char* text = ::secure_getenv(name);
  if (text == nullptr) return std::nullopt;
  try {
    return parse_number<std::uint64_t>(text, {0, max_shards});
  } catch (const InputError& error) {
    throw InputError{fmt::format("{}: {}", name, error.what())};
  }
}

SweepShard checked_shard(std::size_t index, std::size_t count, std::string_view source) {
  if (index < count) return {.index = index, .count = count};
  throw InputError{fmt::format("{} makes this shard {} of {}; give --shard", source, index, count)};
}

// A batch script has SLURM_PROCID and SLURM_NTASKS too, though it runs only once. Only srun sets
// the step's own count.
SweepShard rank_in_launch() {
  for (const auto& [rank, size] : {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                   {"PMI_RANK", "PMI_SIZE"},
                                   {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    const auto index = variable(rank);
    const auto count = variable(size);
    if (index && count) return checked_shard(*index, *count, rank);
  }
  const bool is_batch_script = ::secure_getenv("SLURM_JOB_ID") != nullptr;
  const auto index = variable("SLURM_PROCID");
  const auto count = variable("SLURM_NTASKS");
  return index && count && !is_batch_script ? checked_shard(*index, *count, "SLURM_PROCID")
                                            : SweepShard{};
}

SweepShard task_in_array() {
  const auto id = variable("SLURM_ARRAY_TASK_ID");
  const auto count = variable("SLURM_ARRAY_TASK_COUNT");
  if (!id || !count) return {};
  const std::size_t step = std::max<std::size_t>(variable("SLURM_ARRAY_TASK_STEP").value_or(1), 1);
  const std::size_t first = variable("SLURM_ARRAY_TASK_MIN").value_or(0);
  // A task cannot tell its place in a list with gaps. Every task sees the gaps, so all refuse.
  const std::size_t last = first + ((*count - 1) * step);
  if (variable("SLURM_ARRAY_TASK_MAX").value_or(last) != last) {
    throw InputError{
        "this Slurm array's ids are not evenly spaced, so its tasks cannot share the "
        "runs out; use a range such as --array=0-3, or give each task --shard I/N"};
  }
  return checked_shard((*id - first) / step, *count, "SLURM_ARRAY_TASK_ID");
}

}  // namespace

SweepShard SweepShard::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) {
    throw InputError{fmt::format("give I/N, such as 2/4, not '{}'", text)};
  }
  const auto count = parse_number<std::uint64_t>(text.substr(slash + 1), {1, max_shards});
  return {.index = parse_number<std::uint64_t>(text.substr(0, slash), {0, count}) % count,
          .count = count};
}

SweepShard SweepShard::of_launcher() {
  const SweepShard task = task_in_array();
  const SweepShard rank = rank_in_launch();
  return {.index = (task.index * rank.count) + rank.index, .count = task.count * rank.count};
}

std::size_t cores_to_use() {
  cpu_set_t allowed{};
  const std::size_t all = std::thread::hardware_concurrency();
  const std::size_t own = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                              ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                              : all;
  const std::size_t neighbours =
      variable("OMPI_COMM_WORLD_LOCAL_SIZE").value_or(variable("MPI_LOCALNRANKS").value_or(1));
  return std::max<std::size_t>(std::min(own, all / std::max<std::size_t>(neighbours, 1)), 1);
}

}  // namespace triode
