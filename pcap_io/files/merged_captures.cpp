#include "triode/pcap_io/files/merged_captures.hpp"

#include <algorithm>

namespace triode {

MergedCaptures::MergedCaptures(std::span<const std::string> paths) {
  if (std::ranges::count(paths, "-") > 1) {
    throw InputError{"standard input is named twice, and can be read only once"};
  }
  for (const std::string& path : paths) advance(inputs_.emplace_back(path));
}

std::optional<Time> MergedCaptures::first_time() const {
  const auto first = std::ranges::min_element(inputs_, {}, &Input::due);
  return first != inputs_.end() && first->next != nullptr ? std::optional{first->due()}
                                                          : std::nullopt;
}

void MergedCaptures::for_each_frame(const Visit& visit,
                                    const std::function<void(Progress)>& on_progress) {
  constexpr std::uint64_t frames_in_a_step = 1024;
  for (std::uint64_t frames = 1; !inputs_.empty(); ++frames) {
    const auto input = std::ranges::min_element(inputs_, {}, &Input::due);
    if (input->next == nullptr) return;
    visit(static_cast<std::size_t>(input - inputs_.begin()), *input->next);
    advance(*input);
    if (frames % frames_in_a_step == 0 && on_progress) on_progress({frames, share_read()});
  }
}

void MergedCaptures::advance(Input& input) {
  try {
    input.next = input.reader.next();
  } catch (const CaptureCutShort& error) {
    input.next = nullptr;
    cuts_ += (cuts_.empty() ? "" : "; ") + std::string{error.what()};
  }
}

std::optional<double> MergedCaptures::share_read() const {
  double sum = 0;
  for (const Input& input : inputs_) {
    const auto share = input.reader.stream().share_read();
    if (!share) return std::nullopt;
    sum += *share;
  }
  return sum / static_cast<double>(inputs_.size());
}

}  // namespace triode
