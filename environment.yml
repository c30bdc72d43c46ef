# Builds Lockstep without root. docs/install.md has the commands.
name: lockstep
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake >=3.25
  - ninja
  - gxx_linux-64 14.*
  - eigen 3.4.*
  - fmt
  - hdf5 1.14.* nompi*
  - howardhinnant_date
  - libarrow
  - libboost-devel
  - libonnx
  - libparquet
  - libprotobuf
  - nlohmann_json
  - xxhash
  - zlib
  # For the Python package.
  - python >=3.10
  - pip
  - h5py
  - pandas
  - pyarrow
  # Take this out to use a cluster's own MPI.
  - openmpi
  # Take these out to use a cluster's own CUDA and NCCL, or to build for CPUs alone.
  - cuda-version 12.*
  - cuda-nvcc
  - cuda-nvtx-dev
  - nccl
