#include "triode/chip/loader/program_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "triode/chip/firmware.hpp"
#include "triode/chip/loader/library_file.hpp"
#include "triode/chip/loader/option_reader.hpp"

namespace triode {

void ProgramLibrary::Unload::operator()(void* handle) const { ::dlclose(handle); }

ProgramLibrary::ProgramLibrary(std::filesystem::path path) : path_{std::move(path)} {
  require_loadable_program(path_, path_.string());
  // With no folder in the name, the linker would search the system's.
  handle_.reset(::dlopen(std::filesystem::absolute(path_).c_str(), RTLD_NOW | RTLD_LOCAL));
  void* symbol = handle_ ? ::dlsym(handle_.get(), "triode_program_v1") : nullptr;
  if (symbol == nullptr) {
    const char* cause = ::dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one a thread
    throw InputError{fmt::format("cannot load the program: {}", cause)};
  }
  entry_ = reinterpret_cast<const entry::Point* (*)()>(symbol)();
}

std::string ProgramLibrary::name() const { return entry_->name; }

void ProgramLibrary::load_into(Switch& target, const Settings& options) const {
  const OptionReader reader{options};
  try {
    target.load([&](Chip& chip) { return entry_->make(chip, reader.options()); });
  } catch (const InputError&) {
    throw;
  } catch (...) {
    // The exception's own code lies in the library, which will be gone before anyone reads it.
    throw InputError{
        fmt::format("{} cannot start: {}", path_.string(), Fault::of_current_exception().cause)};
  }
  reader.refuse_unread_keys();
}

}  // namespace triode
