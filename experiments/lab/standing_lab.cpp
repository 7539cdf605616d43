#include "triode/experiments/lab/standing_lab.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include <cstdlib>
#include <thread>

#include "triode/experiments/scenario/limits.hpp"
#include "triode/experiments/scenario/topology_reader.hpp"
#include "triode/platform/files/lock_file.hpp"
#include "triode/platform/files/whole_file.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr ByteSize max_report = mebibytes(64);
constexpr const char* losses_file = "losses.txt";

// Another user must not be able to plant a lab, whose namespaces we would then enter.
fs::path folder_of_labs() {
  const char* runtime = ::secure_getenv("XDG_RUNTIME_DIR");
  const fs::path folder = runtime != nullptr && *runtime == '/'
                              ? fs::path{runtime} / "triode"
                              : fs::path{fmt::format("/tmp/triode-{}", ::geteuid())};
  ::mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  checked(::lstat(folder.c_str(), &status), "make " + folder.string());
  if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid() || (status.st_mode & 077U) != 0) {
    throw RunError{fmt::format(
        "{} is not a folder of yours alone; remove it, or set XDG_RUNTIME_DIR", folder.string())};
  }
  return folder;
}

// Closes every inherited descriptor but `answer`, or a pipe from `lab up` would never end.
Descriptor detach_keeping(const Descriptor& answer) {
  constexpr int kept = STDERR_FILENO + 1;
  ::setsid();
  ::dup2(answer.get(), kept);
  ::fcntl(kept, F_SETFD, FD_CLOEXEC);
  ::closefrom(kept + 1);
  const Descriptor nothing{::open("/dev/null", O_RDWR | O_CLOEXEC)};
  for (int standard = 0; standard < kept; ++standard) ::dup2(nothing.get(), standard);
  return Descriptor{kept};
}

Json read_json(const fs::path& file) {
  return Json::parse(read_whole_file(file, max_report)).value_or(Json{});
}

void say(Descriptor& answer, const Json& report) {
  if (!answer.is_open()) return;
  const Descriptor pipe = std::move(answer);
  write_whole_file(fmt::format("/proc/self/fd/{}", pipe.get()), report.text());
}

// Ends the user's processes in the lab, as a namespace lasts for as long as one is in it.
void end_processes_in(const Testbed& testbed, std::size_t nodes) {
  const auto signal_all = [&](int signal) {
    bool found_any = false;
    for (std::size_t node = 0; node < nodes; ++node) {
      for (const pid_t process : testbed.space_of(NodeId{node}).processes()) {
        found_any = ::kill(process, signal) == 0 || found_any;
      }
    }
    return found_any;
  };
  const auto wait_while_any = [&](int signal) {
    const auto end = std::chrono::steady_clock::now() + 2s;
    while (signal_all(signal) && std::chrono::steady_clock::now() < end) {
      std::this_thread::sleep_for(20ms);
    }
  };
  signal_all(SIGTERM);
  wait_while_any(0);
  wait_while_any(SIGKILL);
}

std::vector<LabDescription::LabJob> jobs_of_lab(const std::filesystem::path& folder,
                                                const Scenario& scenario, const Roles& roles) {
  const Topology& topology = scenario.topology();
  std::vector<LabDescription::LabJob> jobs;
  for (const ScenarioJob& job : scenario.jobs) {
    const NodeId root = roles.at(job.id()).root();
    jobs.push_back({.id = job.id(),
                    .root = topology.name(root),
                    .address = to_string(topology.address(root).ip),
                    .control = folder / (topology.name(root) + ".sock")});
    for (const NodeId host : job.hosts) jobs.back().hosts.push_back(topology.name(host));
  }
  return jobs;
}

void enter(const std::string& path, int kind) {
  const Descriptor space{checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "reach the lab")};
  checked(::setns(space.get(), kind), "enter the lab");
}

// NOLINTBEGIN(concurrency-mt-unsafe): a process that can enter a user namespace has one thread
void export_job_of(const LabDescription& lab, const std::string& node) {
  if (lab.jobs.empty()) return;
  const auto own = std::ranges::find_if(
      lab.jobs, [&](const auto& job) { return std::ranges::count(job.hosts, node) > 0; });
  const LabDescription::LabJob& job = own != lab.jobs.end() ? *own : lab.jobs.front();
  ::setenv("TRIODE_ROOT", job.address.c_str(), 1);
  ::setenv("TRIODE_JOB", std::to_string(job.id.value()).c_str(), 1);
  ::setenv("TRIODE_CONTROL", job.control.c_str(), 1);
  const auto rank = std::ranges::find(job.hosts, node) - job.hosts.begin();
  if (own != lab.jobs.end()) ::setenv("TRIODE_RANK", std::to_string(rank).c_str(), 1);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

PersistentLab::PersistentLab(const std::string& name)
    : name_{parse_name(name)},
      folder_{folder_of_labs() / name},
      lock_{folder_.parent_path() / ("." + name)} {}

LabDescription PersistentLab::bring_up(const Scenario& scenario, const Roles& roles,
                                       LabOptions options) const {
  require_fit_for_lab(scenario);
  options.sockets = folder_;
  Pipe answer;
  if (checked(::fork(), "start the lab's keeper") == 0) {
    Descriptor own_end = detach_keeping(answer.write_end);
    try {
      keep(scenario, roles, options, own_end);
    } catch (const std::exception& error) {
      say(own_end, report_json(FailureReport{error.what()}));
    }
    ::_exit(0);
  }
  answer.write_end = {};
  const Json said = read_json(fmt::format("/proc/self/fd/{}", answer.read_end.get()));
  if (said.find("nodes")) return said.as<LabDescription>();
  throw RunError{said.as<FailureReport>().error.value_or("the lab's keeper ended early")};
}

void PersistentLab::keep(const Scenario& scenario, const Roles& roles, const LabOptions& options,
                         Descriptor& answer) const {
  const LockFile lock{lock_};
  if (!lock.try_to_lock()) {
    throw RunError{
        fmt::format("the lab '{}' is up already; run `{}`, or give this one another --name", name_,
                    command("down"))};
  }
  fs::remove_all(folder_);
  fs::create_directory(folder_);
  gain_network_privilege();
  const SignalGuard signals;
  Testbed testbed{scenario, roles, options, signals};
  const Json description = report_json(describe(scenario, roles, testbed));
  write_whole_file(folder_ / "lab.json", description.text());
  say(answer, description);

  LabDownReport final_report{.name = name_};
  try {
    if (const std::string losses = attend(scenario, testbed, signals); !losses.empty()) {
      final_report.error = losses;
    }
    for (const auto& [node, report] : testbed.stop()) {
      final_report.switches.emplace_back(scenario.topology().name(node), report);
    }
  } catch (const std::exception& error) {
    final_report.error = error.what();
  }
  end_processes_in(testbed, scenario.topology().size());
  write_whole_file(folder_ / "report.json", to_json_text(final_report));
}

// The rest of the lab stays when a switch dies, as the user's processes may be hours into a run.
std::string PersistentLab::attend(const Scenario& scenario, Testbed& testbed,
                                  const SignalGuard& signals) const {
  std::string losses;
  const auto began = std::chrono::steady_clock::now();
  try {
    for (auto event = scenario.events.begin();;) {
      const bool has_event = event != scenario.events.end() && losses.empty();
      if (!Process::collect_output(
              testbed.switches(), signals, [&] { return testbed.has_lost_a_switch(); },
              has_event ? began + event->at : Process::Deadline::max())) {
        testbed.apply(*event++);
      }
      while (const auto loss = testbed.take_lost_switch()) {
        losses += fmt::format("{}the lab's switch '{}' has ended: {}", losses.empty() ? "" : "\n",
                              scenario.topology().name(loss->node), loss->cause);
      }
      write_whole_file(folder_ / losses_file, losses);
    }
  } catch (const Interrupted&) {  // that is how the keeper is told to end
    return losses;
  }
}

LabDescription PersistentLab::describe(const Scenario& scenario, const Roles& roles,
                                       const Testbed& testbed) const {
  const Topology& topology = scenario.topology();
  LabDescription report{.name = name_,
                        .folder = folder_,
                        .mtu = scenario.mtu,
                        .jobs = jobs_of_lab(folder_, scenario, roles)};
  for (std::size_t index = 0; index < topology.size(); ++index) {
    const NodeId node{index};
    report.nodes.push_back(
        {topology.name(node), topology.node(node).is_switch ? "switch" : "host",
         to_string(topology.address(node).ip),
         fmt::format("/proc/{}/fd/{}", ::getpid(), testbed.space_of(node).descriptor().get())});
  }
  return report;
}

void PersistentLab::note_new_roles(const std::filesystem::path& folder, const Scenario& scenario,
                                   const Roles& roles) {
  auto lab = read_json(folder / "lab.json").as<LabDescription>();
  lab.jobs = jobs_of_lab(folder, scenario, roles);
  write_whole_file(folder / "lab.json", report_json(lab).text());
}

pid_t PersistentLab::keeper() const {
  const auto holder = LockFile{lock_}.holder();
  if (holder && *holder > 0) return *holder;
  throw RunError{
      fmt::format("the lab '{}' is not up; start it with `{}`", name_, command("up FILE"))};
}

std::string PersistentLab::command(std::string_view verb) const {
  return fmt::format("triode lab {}{}", verb, name_ == default_name ? "" : " --name " + name_);
}

void PersistentLab::execute(const std::string& node, std::vector<std::string> words) const {
  const std::string keepers_users = fmt::format("/proc/{}/ns/user", keeper());
  const auto lab = read_json(folder_ / "lab.json").as<LabDescription>();
  std::vector<std::string_view> names(lab.nodes.size());
  std::ranges::transform(lab.nodes, names.begin(), &LabDescription::LabNode::name);
  const auto found = std::ranges::find(names, node);
  if (found == names.end()) {
    throw InputError{fmt::format("the lab has no node '{}'; {}", node, suggestion(node, names))};
  }
  if (fs::exists(folder_ / losses_file)) {
    log_warning(fmt::format("{}\nThe rest of the lab stands, until `{}`",
                            read_whole_file(folder_ / losses_file, max_report), command("down")));
  }
  if (!fs::equivalent(keepers_users, "/proc/self/ns/user")) enter(keepers_users, CLONE_NEWUSER);
  enter(lab.nodes.at(static_cast<std::size_t>(found - names.begin())).namespace_, CLONE_NEWNET);
  export_job_of(lab, node);

  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  std::signal(SIGPIPE, SIG_DFL);
  ::execvp(arguments[0], arguments.data());
  throw_system_error(fmt::format("start '{}'", words.front()));
}

LabDownReport PersistentLab::take_down() const {
  const fs::path final_report = folder_ / "report.json";
  const LockFile lock{lock_};
  if (const pid_t holder = lock.holder().value_or(0); holder > 0) {
    checked(::kill(holder, SIGTERM), "tell the lab's keeper to stop");
  } else if (!fs::exists(folder_)) {
    throw RunError{fmt::format("the lab '{}' is not up", name_)};
  }
  lock.lock();
  LabDownReport report{.name = name_};
  if (fs::exists(final_report)) report = read_json(final_report).as<LabDownReport>();
  fs::remove_all(folder_);
  return report;
}

}  // namespace triode
