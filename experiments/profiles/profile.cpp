#include "triode/experiments/profiles/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "triode/platform/formats/trace_events.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_collectives = 200'000;
constexpr std::size_t max_kernels = 50'000'000;
// The GPU's clock can be a little ahead of the processor's.
constexpr ProfileTime clock_skew = 500us;
// A kernel that starts so soon after the one before it was waiting for that.
constexpr ProfileTime back_to_back = 100us;

// Of a type as ATen names it, or as C++ does.
std::optional<std::uint64_t> bytes_of_type(std::string type) {
  std::ranges::transform(type, type.begin(), [](unsigned char each) { return std::tolower(each); });
  constexpr auto sizes = std::to_array<std::pair<std::string_view, std::uint64_t>>({{"float8", 1},
                                                                                    {"float16", 2},
                                                                                    {"half", 2},
                                                                                    {"short", 2},
                                                                                    {"double", 8},
                                                                                    {"long", 8},
                                                                                    {"float", 4},
                                                                                    {"char", 1},
                                                                                    {"byte", 1},
                                                                                    {"bool", 1},
                                                                                    {"int", 4}});
  for (const auto& [word, bytes] : sizes) {
    if (type.find(word) != std::string::npos) return bytes;
  }
  return std::nullopt;
}

// The product of the numbers in the first list of "[[3,4],[5]]", or the one number of "12".
std::optional<std::uint64_t> count_in(std::string_view text) {
  constexpr double max_count = 1e15;
  text = text.substr(0, text.find(']'));
  if (text.empty() || text == "[") return std::nullopt;
  double count = 1;
  for (std::size_t at = 0; (at = text.find_first_of("0123456789", at)) != std::string_view::npos;) {
    double number = 0;
    const char* end = std::from_chars(&text[at], std::to_address(text.end()), number).ptr;
    at = static_cast<std::size_t>(end - text.data());
    count = std::min(count * number, max_count);
  }
  return static_cast<std::uint64_t>(count);
}

std::optional<ByteSize> size_from(std::string_view shape, const std::string& type) {
  const auto count = count_in(shape);
  const auto bytes = bytes_of_type(type);
  return count && bytes ? std::optional{ByteSize{*count * *bytes}} : std::nullopt;
}

class ProfileReader {
 public:
  explicit ProfileReader(Profile& profile) : profile_{profile} {}

  void add(const CompleteEvent& event) {
    const ProfileSpan span{ProfileTime{event.start_us},
                           ProfileTime{event.start_us + std::max(event.duration_us, 0.0)}};
    if (event.category == "kernel" || event.category == "Kernel") {
      add_kernel(event, span);
    } else if (!event.category.starts_with("gpu_")) {  // those repeat the processor's
      add_call(event, span);
    }
    if (std::max({profile_.collectives.size(), profile_.steps.size(), sized_.size(),
                  collective_kernels_.size(), launches_.size(), waits_.size()}) > max_collectives ||
        kernels_.size() > max_kernels) {
      throw InputError{fmt::format("{} has over {} collectives or {} kernels; record fewer steps",
                                   profile_.name, max_collectives, max_kernels)};
    }
  }

  void finish() {
    std::ranges::sort(profile_.steps, {}, &ProfileSpan::start);
    std::ranges::sort(profile_.collectives, {}, &ProfiledCollective::called);
    find_sizes();
    find_launches();
    find_ends_of_triodes();
    find_kernels();
    merge_kernels();
  }

 private:
  struct Kernel {
    ProfileSpan span;
    std::uint64_t launch = 0;  // these rise in the order of the launches
  };
  struct CollectiveKernel {
    Kernel kernel;
    bool is_all_reduce = false;
  };
  struct SizedCall {
    ProfileSpan span;
    ByteSize size;
  };

  void add_kernel(const CompleteEvent& event, ProfileSpan span) {
    const Kernel kernel{span, count_in(event.argument("correlation")).value_or(0)};
    if (!event.name.starts_with("nccl")) {
      kernels_.push_back(kernel);
      return;
    }
    collective_kernels_.push_back({kernel, event.name.find("AllReduce") != std::string_view::npos ||
                                               event.argument("Collective name") == "allreduce"});
  }

  void add_call(const CompleteEvent& event, ProfileSpan span) {
    constexpr std::string_view triodes = "triode:all_reduce";
    const std::string_view name = event.name;
    if (name.starts_with("ProfilerStep#")) {
      profile_.steps.push_back(span);
    } else if (name == "c10d::allreduce_") {
      launches_.push_back(span.start);
    } else if (name == "record_param_comms") {
      if (const auto size = size_from(event.argument("In msg nelems"), event.argument("dtype")))
        sized_.push_back({span, *size});
    } else if (name == "triode:wait") {
      waits_.push_back(span.end);
    } else if (name.starts_with(triodes)) {
      profile_.collectives.push_back(
          {std::string{triodes}, size_from(name.substr(triodes.size()), "byte"), span.start, span});
    } else if (name.starts_with("nccl:") || name.starts_with("gloo:") || name.starts_with("mpi:")) {
      profile_.collectives.push_back(
          {std::string{name.substr(0, 64)},
           size_from(event.argument("Input Dims"), event.argument("Input type")), span.start,
           span});
    }
  }

  // Without `record_shapes`, only the call that encloses a collective has its size.
  void find_sizes() {
    const auto start_of = [](const SizedCall& call) { return call.span.start; };
    std::ranges::sort(sized_, {}, start_of);
    for (ProfiledCollective& each : profile_.collectives) {
      const auto after = std::ranges::upper_bound(sized_, each.called, {}, start_of);
      if (!each.size && after != sized_.begin() && std::prev(after)->span.end >= each.called)
        each.size = std::prev(after)->size;
    }
  }

  // Gloo marks an all-reduce when a thread takes it up, which may be long after it was called.
  void find_launches() {
    std::ranges::sort(launches_);
    const auto is_launched = [](const ProfiledCollective& each) {
      return each.is_all_reduce() && !each.name.starts_with("triode:");
    };
    if (std::ranges::count_if(profile_.collectives, is_launched) != std::ssize(launches_)) return;
    for (auto launch = launches_.begin(); ProfiledCollective& each : profile_.collectives) {
      if (is_launched(each)) each.called = each.runs.start = std::min(*launch++, each.called);
    }
  }

  void find_ends_of_triodes() {
    std::ranges::sort(waits_);
    for (ProfiledCollective& each : profile_.collectives) {
      const auto wait = std::ranges::lower_bound(waits_, each.called);
      if (each.name.starts_with("triode:") && wait != waits_.end()) each.runs.end = *wait;
    }
  }

  // NCCL's calls return at once, and their kernels run in the order of the calls.
  void find_kernels() {
    std::ranges::sort(collective_kernels_, {},
                      [](const auto& each) { return each.kernel.span.start; });
    std::ranges::sort(kernels_, {}, &Kernel::launch);
    for (const bool is_all_reduce : {false, true}) {
      auto next = collective_kernels_.begin();
      for (ProfiledCollective& each : profile_.collectives) {
        if (!each.name.starts_with("nccl:") || each.is_all_reduce() != is_all_reduce) continue;
        next = std::find_if(next, collective_kernels_.end(), [&](const CollectiveKernel& own) {
          return own.is_all_reduce == is_all_reduce &&
                 own.kernel.span.start >= each.called - clock_skew;
        });
        if (next == collective_kernels_.end()) {
          if (is_all_reduce) require_no_all_reduce_kernel();
          break;
        }
        each.runs = next->kernel.span;
        if (next != collective_kernels_.begin() &&
            each.runs.start - std::prev(next)->kernel.span.end < back_to_back) {
          each.runs.start =
              std::min(each.runs.start, std::max(each.called, end_of_work_before(next->kernel)));
        }
        ++next;
      }
    }
  }

  // With one of them missing, each later call would have been given the next one's kernel.
  void require_no_all_reduce_kernel() const {
    if (std::ranges::none_of(collective_kernels_, &CollectiveKernel::is_all_reduce)) return;
    throw InputError{
        fmt::format("{} lacks the kernels of some of its all-reduces, as when the profiler's "
                    "buffers overflow; record fewer steps",
                    profile_.name)};
  }

  [[nodiscard]] ProfileTime end_of_work_before(const Kernel& kernel) const {
    const auto after = std::ranges::lower_bound(kernels_, kernel.launch, {}, &Kernel::launch);
    return after == kernels_.begin() ? kernel.span.start : std::prev(after)->span.end;
  }

  void merge_kernels() {
    std::ranges::sort(kernels_, {}, [](const Kernel& each) { return each.span.start; });
    std::deque<ProfileSpan>& busy = profile_.gpu_busy;
    for (; !kernels_.empty(); kernels_.pop_front()) {
      const ProfileSpan span = kernels_.front().span;
      if (busy.empty() || span.start > busy.back().end) busy.push_back(span);
      busy.back().end = std::max(busy.back().end, span.end);
    }
  }

  Profile& profile_;
  std::deque<Kernel> kernels_;
  std::vector<CollectiveKernel> collective_kernels_;
  std::vector<SizedCall> sized_;
  std::vector<ProfileTime> launches_;
  std::vector<ProfileTime> waits_;  // their ends
};

}  // namespace

Profile Profile::read(const std::string& path) {
  const auto input = InputStream::open(path);
  Profile profile;
  profile.name = input->name();
  ProfileReader reader{profile};
  const TraceHeader header = read_trace_events(
      *input, "distributedInfo", [&](const CompleteEvent& event) { reader.add(event); });
  reader.finish();
  if (header.contains("rank")) profile.rank = header.at("rank");
  if (header.contains("world_size")) profile.world_size = header.at("world_size");
  return profile;
}

}  // namespace triode
