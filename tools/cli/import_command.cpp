// `triode import`.

#include "triode/experiments/profiles/imported_workload.hpp"
#include "triode/platform/files/safe_file.hpp"
#include "triode/platform/formats/files_in_use.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

struct ImportArguments {
  std::vector<std::string> profiles;
  std::optional<std::string> output;
};

std::string imported_table(const ImportedWorkload& workload) {
  std::vector<Row> rows{{"bucket", "MB", "ready after, ms"}};
  for (const auto& [bytes, ready_ms] : workload.buckets) {
    rows.push_back({cell(rows.size()), fmt::format("{:.3f}", static_cast<double>(bytes) / 1e6),
                    fmt::format("{:.1f}", ready_ms)});
  }
  std::string lines = fmt::format(
      "{} steps, from {} of {} ranks\n"
      "compute: {:.1f} ms a step, of which the update takes {:.1f}\n"
      "waiting for the network, which is not counted: {:.1f} ms\n\n{}",
      workload.steps, workload.profiles, workload.ranks, workload.compute_ms, workload.update_ms,
      workload.waiting_ms, aligned(rows));
  for (const auto& [name, calls] : workload.left_out)
    lines += fmt::format("left out: {} calls of {}\n", calls, name);
  return lines;
}

int import_command(const ImportArguments& arguments, Output output) {
  std::optional<SafeFile> file;
  if (arguments.output) {
    FilesInUse files;
    for (const std::string& profile : arguments.profiles) files.add_input(profile);
    files.add_output("-o", *arguments.output);
    file.emplace(*arguments.output);
  }
  const auto workload = ImportedWorkload::of(arguments.profiles);
  if (file) {
    file->write(workload.to_toml());
    file->commit();
  }
  return print(workload, output, imported_table);
}

}  // namespace

void add_import_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<ImportArguments>();
  CLI::App& command = commands.add(
      app, "import", "Make a job's workload from traces of PyTorch's profiler",
      "triode import rank0.json.gz rank1.json.gz -o workload.toml", import_command, arguments);
  const auto option = options_of(command);
  option("PROFILE", arguments.profiles, "...", "One for each rank, or only one; plain or gzipped")
      ->required();
  option("-o,--output", arguments.output, "FILE.toml", "The workload, for a job's key `workload`");
}

}  // namespace triode
