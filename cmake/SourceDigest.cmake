# Run as a script: writes OUTPUT, a source with a digest of the files that LIST names.
#
# A sweep names its runs by this, so that one which resumes after a rebuild takes no stale run, while
# shards that were built apart from the same sources still merge.
file(STRINGS "${LIST}" files ENCODING UTF-8)
set(digests "")
foreach(file IN LISTS files)
  file(SHA256 "${file}" digest)
  string(APPEND digests "${digest}")
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING "${digest}" 0 12 digest)
file(WRITE "${OUTPUT}" "#include \"triode/platform/system/installation.hpp\"
std::string triode::triode_version() { return \"${VERSION}\"; }
std::string triode::triode_sources() { return \"${digest}\"; }
")
