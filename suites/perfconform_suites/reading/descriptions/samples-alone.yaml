# Each sample_type bit alone. The values are those of samples-every-field.
samples-only-ip:
  {like: samples-every-field, attr: {sample_type: [IP]}, about: Only IP.}
samples-only-tid:
  {like: samples-every-field, attr: {sample_type: [TID]}, about: Only TID.}
samples-only-time:
  {like: samples-every-field, attr: {sample_type: [TIME]}, about: Only TIME.}
samples-only-addr:
  {like: samples-every-field, attr: {sample_type: [ADDR]}, about: Only ADDR.}
samples-only-read:
  {like: samples-every-field, attr: {sample_type: [READ]}, about: Only READ.}
samples-only-callchain:
  {like: samples-every-field, attr: {sample_type: [CALLCHAIN]}, about: Only CALLCHAIN.}
samples-only-id:
  {like: samples-every-field, attr: {sample_type: [ID]}, about: Only ID.}
samples-only-cpu:
  {like: samples-every-field, attr: {sample_type: [CPU]}, about: Only CPU.}
samples-only-period:
  {like: samples-every-field, attr: {sample_type: [PERIOD]}, about: Only PERIOD.}
samples-only-stream-id:
  {like: samples-every-field, attr: {sample_type: [STREAM_ID]}, about: Only STREAM_ID.}
samples-only-raw:
  {like: samples-every-field, attr: {sample_type: [RAW]}, about: Only RAW.}
samples-only-branch-stack:
  {like: samples-every-field, attr: {sample_type: [BRANCH_STACK]}, about: Only BRANCH_STACK.}
samples-only-regs-user:
  {like: samples-every-field, attr: {sample_type: [REGS_USER]}, about: Only REGS_USER.}
samples-only-stack-user:
  {like: samples-every-field, attr: {sample_type: [STACK_USER]}, about: Only STACK_USER.}
samples-only-weight:
  {like: samples-every-field, attr: {sample_type: [WEIGHT]}, about: Only WEIGHT.}
samples-only-data-src:
  {like: samples-every-field, attr: {sample_type: [DATA_SRC]}, about: Only DATA_SRC.}
samples-only-identifier:
  {like: samples-every-field, attr: {sample_type: [IDENTIFIER]}, about: Only IDENTIFIER.}
samples-only-transaction:
  {like: samples-every-field, attr: {sample_type: [TRANSACTION]}, about: Only TRANSACTION.}
samples-only-regs-intr:
  {like: samples-every-field, attr: {sample_type: [REGS_INTR]}, about: Only REGS_INTR.}
samples-only-phys-addr:
  {like: samples-every-field, attr: {sample_type: [PHYS_ADDR]}, about: Only PHYS_ADDR.}
samples-only-aux:
  {like: samples-every-field, attr: {sample_type: [AUX]}, about: Only AUX.}
samples-only-cgroup:
  {like: samples-every-field, attr: {sample_type: [CGROUP]}, about: Only CGROUP.}
samples-only-data-page-size:
  {like: samples-every-field, attr: {sample_type: [DATA_PAGE_SIZE]}, about: Only DATA_PAGE_SIZE.}
samples-only-code-page-size:
  {like: samples-every-field, attr: {sample_type: [CODE_PAGE_SIZE]}, about: Only CODE_PAGE_SIZE.}
samples-only-weight-struct:
  {like: samples-every-field, attr: {sample_type: [WEIGHT_STRUCT]}, about: Only WEIGHT_STRUCT.}
samples-only-header:
  {like: samples-every-field, attr: {sample_type: []}, about: Samples with no field at all.}
