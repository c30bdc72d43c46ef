# The modules, in the order of docs/architecture.md.
lockstep_module(core PUBLIC fmt::fmt PRIVATE Boost::headers nlohmann_json::nlohmann_json ${XXHASH_LIBRARY})
include(../cmake/provenance.cmake)
lockstep_module(device PUBLIC lockstep_core PRIVATE Boost::headers Threads::Threads)
lockstep_module(cluster PUBLIC lockstep_device PRIVATE MPI::MPI_CXX)
lockstep_module(data PUBLIC lockstep_cluster PRIVATE Boost::headers HDF5::HDF5 date::date-tz)
lockstep_module(features PUBLIC lockstep_data PRIVATE Boost::headers Eigen3::Eigen)
lockstep_module(import PUBLIC lockstep_features PRIVATE Boost::headers Iconv::Iconv ZLIB::ZLIB date::date-tz)
lockstep_module(market PUBLIC lockstep_features PRIVATE Boost::headers)
lockstep_module(nn PUBLIC lockstep_cluster PRIVATE Eigen3::Eigen)
lockstep_module(trees PUBLIC lockstep_data PRIVATE Boost::headers)
lockstep_module(model PUBLIC lockstep_market lockstep_nn lockstep_trees
  PRIVATE nlohmann_json::nlohmann_json ONNX::onnx_proto)
lockstep_module(portfolio PUBLIC lockstep_market PRIVATE Boost::headers Eigen3::Eigen)
lockstep_module(learn PUBLIC lockstep_model lockstep_portfolio)
lockstep_module(eval PUBLIC lockstep_model lockstep_portfolio PRIVATE Boost::headers Eigen3::Eigen)
lockstep_module(config PUBLIC lockstep_learn lockstep_eval lockstep_import nlohmann_json::nlohmann_json
  PRIVATE Boost::headers)
lockstep_module(store PUBLIC lockstep_config PRIVATE Boost::headers protobuf::libprotobuf)
lockstep_module(study PUBLIC lockstep_store)
lockstep_module(report PUBLIC lockstep_study)
lockstep_module(app PUBLIC lockstep_report PRIVATE Boost::headers)
lockstep_module(cli PUBLIC lockstep_app PRIVATE Boost::program_options)

file(READ features/alpha158.txt ALPHA158)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS features/alpha158.txt)
configure_file(features/alpha158.hpp.in ${PROJECT_BINARY_DIR}/generated/alpha158.hpp @ONLY)
# The grammar and the kernels are slow to compile, and seldom change.
set_source_files_properties(features/parser.cpp features/window_operators.cpp features/foresight.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# GCC 12 sees faults that are not there, inside the date library and std::string.
set_source_files_properties(import/time_reader.cpp import/titles.cpp import/zone.cpp import/zone_titles.cpp
  PROPERTIES COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-restrict>")
# The date library reads the zones beside its own prefix, as in a conda environment, or the system's.
find_path(LOCKSTEP_ZONE_FOLDER America/New_York PATHS ${date_DIR}/../../.. /usr NO_DEFAULT_PATH PATH_SUFFIXES share/zoneinfo)
set_source_files_properties(import/zone.cpp PROPERTIES COMPILE_DEFINITIONS LOCKSTEP_ZONE_FOLDER="${LOCKSTEP_ZONE_FOLDER}")
set_source_files_properties(nn/matrix.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

add_executable(lockstep cli/main.cpp)
target_link_libraries(lockstep PRIVATE lockstep_cli)

# Arrow often comes with its own C++ runtime and TLS libraries, so it gets a process of its own.
if(LOCKSTEP_ARROW_VERSION)
  # It has its own copy of the code for HDF5, so that it loads neither MPI nor CUDA.
  add_executable(lockstep-arrow import/arrow/main.cpp data/hdf5_array.cpp data/hdf5_file.cpp data/hdf5_virtual.cpp)
  set_target_properties(lockstep-arrow PROPERTIES UNITY_BUILD ON)
  target_include_directories(lockstep-arrow PRIVATE ../include)
  target_include_directories(lockstep-arrow SYSTEM PRIVATE ${ARROW_INCLUDE_DIR})
  target_link_libraries(lockstep-arrow PRIVATE lockstep_core Boost::headers HDF5::HDF5 ${PARQUET_LIBRARY} ${ARROW_LIBRARY})
  add_dependencies(lockstep lockstep-arrow)
endif()
