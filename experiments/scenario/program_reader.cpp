#include "triode/experiments/scenario/program_reader.hpp"

#include "triode/node/loader/program_library.hpp"
#include "triode/node/programs/catalogue.hpp"

namespace triode {
namespace {

NodeProgram program_in(const Settings& table) {
  NodeProgram program{
      .name = table.parsed("program", checked_program_name).value_or(std::string{program_for_jobs}),
      .file = {},
      .options = table.table("options")};
  if (looks_like_a_path(program.name)) {
    const std::filesystem::path file = table.path("program").value_or("");
    table.blaming("program", [&] { ProgramLibrary{file}; });
    program.file = file;
  } else if (table.has("options")) {
    table.fail("options", "only a `program` of your own takes options; name one, or remove these");
  }
  return program;
}

// A node that names no program of its own can still change the options of the common one.
NodeProgram with_options_of(const Settings& node, NodeProgram program) {
  SettingNode merged = relocated(node.table("options"), absolute_path);
  for (SettingNode& common : relocated(program.options, absolute_path).children) {
    if (!node.table("options").has(common.key)) merged.children.push_back(std::move(common));
  }
  program.options = Settings::of(std::move(merged));
  return program;
}

}  // namespace

std::map<NodeId, NodeProgram> read_programs(const Settings& file,
                                            std::span<const PlacedModel> models,
                                            Topology& topology) {
  const auto has_model = [&](NodeId node) {
    return std::ranges::count(models, node, &PlacedModel::node) > 0;
  };
  const NodeProgram common = program_in(file.table("topology"));
  std::map<NodeId, NodeProgram> programs;
  for (const NodeId node : topology.switches()) {
    if (!has_model(node)) programs.emplace(node, common);
  }
  for (const Settings& table : file.tables("node")) {
    if (!table.has("program") && !table.has("options")) continue;
    const char* key = table.has("program") ? "program" : "options";
    const NodeId node = topology.named(table.text("name").value_or(""));
    if (!topology.node(node).is_switch)
      table.fail(key, "this is a host; give a host's program in an [[app]]");
    if (has_model(node)) table.fail(key, "this switch has a [[model]], which decides its program");
    programs.at(node) =
        table.has("program") || !common.file ? program_in(table) : with_options_of(table, common);
  }
  std::erase_if(programs, [](const auto& each) { return each.second.name == program_for_jobs; });
  for (const auto& [node, program] : programs) topology.node(node).aggregates = false;

  for (const Settings& job : file.tables("job")) {
    if (programs.empty() || programs.size() < topology.switches().size() || job.has("server") ||
        job.text("collective").value_or("switch") != "switch")
      continue;
    job.fail("server",
             fmt::format("every switch has a `program` that serves no job; give the job a "
                         "`server`, or give some [[node]] program = \"{}\"",
                         program_for_jobs));
  }
  return programs;
}

}  // namespace triode
