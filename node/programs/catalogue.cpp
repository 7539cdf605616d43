#include "triode/node/programs/catalogue.hpp"

#include "triode/node/loader/program_library.hpp"

namespace triode {
namespace {

constexpr std::size_t config_version = 1;

class SimpleProgram final : public ProgramInstance {
 public:
  SimpleProgram(std::string name, std::function<void(Switch&)> load)
      : name_{std::move(name)}, load_{std::move(load)} {}

  [[nodiscard]] std::string name() const override { return name_; }
  void start(Switch& core) override { load_(core); }

 private:
  std::string name_;
  std::function<void(Switch&)> load_;
};

void configure_user_program(const std::filesystem::path& path, const Settings& options,
                            SwitchConfig& config) {
  config.files.add_input(path);
  config.files.add_inputs_of(options);
  config.program.user_code.push_back({UserCode::Kind::program, path.string()});
  config.program.make = [path, options](const SwitchConfig& /*config*/) {
    const auto library = std::make_shared<ProgramLibrary>(path);
    return std::make_unique<SimpleProgram>(
        library->name(), [library, options](Switch& core) { library->load_into(core, options); });
  };
}

std::string chosen_program(const ConfigSource& source, const Settings& file) {
  if (source.program) return parse_flag("--program", *source.program, checked_program_name);
  if (const auto named = file.table("switch").parsed("program", checked_program_name))
    return *named;
  for (const ProgramEntry& entry : stock_programs()) {
    if (!entry.chosen_by.empty() && !file.tables(entry.chosen_by).empty())
      return std::string{entry.name};
  }
  return std::string{default_program};
}

}  // namespace

std::string checked_program_name(std::string_view name) {
  std::vector<std::string_view> names;
  for (const ProgramEntry& entry : stock_programs()) names.push_back(entry.name);
  if (looks_like_a_path(name) || std::ranges::count(names, name) > 0) return std::string{name};
  throw InputError{
      fmt::format("'{}' is unknown; {} (a program of your own is given as FILE.cpp or FILE.so)",
                  name, suggestion(name, names))};
}

std::vector<std::shared_ptr<ProgramReport>> ProgramReports::empty_parts() {
  std::vector<std::shared_ptr<ProgramReport>> all;
  for (const ProgramEntry& entry : stock_programs()) {
    if (entry.empty_report != nullptr) all.push_back(entry.empty_report());
  }
  return all;
}

decltype(ProgramConfig::make) simple_program(std::string name, std::function<void(Switch&)> load) {
  return [name = std::move(name), load = std::move(load)](const SwitchConfig& /*config*/) {
    return std::make_unique<SimpleProgram>(name, load);
  };
}

SwitchConfig load_switch_config(const ConfigSource& source) {
  const Settings file =
      with_defaults(Settings::load(source.text, source.overrides), source.defaults);
  check_version(file, config_version);
  std::vector<std::string_view> keys{"version", "switch", "chip", "program", "port", "neighbour"};
  for (const ProgramEntry& entry : stock_programs())
    keys.insert(keys.end(), entry.tables.begin(), entry.tables.end());
  file.allow_only(keys);

  SwitchConfig config = read_common_config(source, file);
  if (source.text &&
      std::ranges::none_of(std::span{keys}.subspan(1), [&](auto key) { return file.has(key); })) {
    config.warnings.push_back(source.text->name + " has no settings");
  }
  const std::string chosen = chosen_program(source, file);
  const Settings options = file.table("program");
  if (looks_like_a_path(chosen)) {
    const auto folder = source.program ? "" : source.file.value_or("").parent_path();
    configure_user_program(folder / chosen, options, config);
  } else if (!options.is_empty()) {
    config.warnings.push_back(fmt::format(
        "the program `{}` takes no options, so those under [program] are idle", chosen));
  }
  for (const ProgramEntry& entry : stock_programs())
    entry.configure(file, entry.name == chosen, config);
  return config;
}

}  // namespace triode
