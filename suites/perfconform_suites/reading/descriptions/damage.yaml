# Invalid files. Each differs from a valid one, its twin, in the single fault that it names.
damage-empty:
  about: An empty file.
  damage: [{cut: 0}]

damage-text:
  about: Text, not a perf.data file.
  damage:
    - cut: 0
    - append: "server  4100 [000]  5.000250: 250001 cpu-clock:  401234 main+0x34 (/opt/demo/server)\n"
    - append: "worker  4101 [001]  5.000500: 250002 cpu-clock:  403456 work+0x56 (/opt/demo/server)\n"

damage-magic:
  about: The magic is PERFILE9, a version that does not exist.
  damage: [{set: header.magic, to: 0x39454c4946524550}]

damage-header-size:
  about: The header's size is 40, which is neither a file's nor a pipe's.
  damage: [{set: header.size, to: 40}]

damage-unfinished:
  about: The recorder was killed. The data size is still 0, and the features were never written.
  records_intact: true
  damage: [{set: header.data.size, to: 0}, {cut: table}]

damage-cut-in-magic:
  about: The file ends inside its magic.
  damage: [{cut: 5}]

damage-cut-in-header:
  about: The file ends inside its header.
  damage: [{cut: header.data.size}]

damage-cut-in-ids:
  about: The file ends inside its event's ids.
  damage: [{cut: ids, plus: 12}]

damage-cut-in-attr:
  about: The file ends inside its attribute.
  damage: [{cut: attrs.1.flags}]

damage-cut-in-record-header:
  about: The file ends inside a record's header.
  damage: [{cut: SAMPLE.2.misc}]

damage-cut-in-record:
  about: The file ends inside a sample.
  damage: [{cut: SAMPLE.2.body.time, plus: 3}]

damage-cut-between-records:
  about: The file ends between two records, before the end of its data section. It has no features.
  like: order-no-features
  damage: [{cut: SAMPLE.3}]

damage-cut-in-feature-table:
  about: The file ends inside the table of feature sections.
  records_intact: true
  damage: [{cut: table.arch.size}]

damage-cut-in-feature:
  about: The file ends inside a feature section.
  records_intact: true
  damage: [{cut: feature.event_desc.1.name}]

damage-cut-pipe-in-attr:
  about: A pipe ends inside its attribute record.
  mode: pipe
  damage: [{cut: HEADER_ATTR.1.body.flags}]

damage-cut-pipe-in-record-header:
  about: A pipe ends inside a record's header.
  mode: pipe
  damage: [{cut: SAMPLE.2.misc}]

damage-cut-pipe-in-record:
  about: A pipe ends inside a sample.
  mode: pipe
  damage: [{cut: SAMPLE.2.body.time}]

damage-cut-in-payload:
  about: A pipe ends inside the payload of an AUXTRACE record.
  like: framing-auxtrace-payload-pipe
  damage: [{cut: AUXTRACE.1.payload, plus: 16}]

damage-cut-thread-file:
  about: One file of a directory ends inside a sample.
  like: framing-directory
  damage: [{file: data.1, cut: SAMPLE.4.body.time}]

damage-cut-compressed-stream:
  about: The decompressed data ends inside its last record.
  like: framing-compressed
  compression: {record: COMPRESSED, lose_last: 12}
  damage: []

damage-not-zstd:
  about: A COMPRESSED record holds something other than zstd.
  like: framing-compressed
  damage: [{set: COMPRESSED.1.body.data, to: 0x0123456789abcdef}]

damage-compressed2-size:
  about: A COMPRESSED2 record promises more data than it holds.
  like: framing-compressed2
  damage: [{set: COMPRESSED2.1.body.data-count, to: 0x10000000000}]

damage-record-size-0:
  about: A record's size is 0, on which a careless loop never advances.
  damage: [{set: SAMPLE.2.size, to: 0}]

damage-record-size-0-pipe:
  about: A record's size is 0 in a pipe.
  like: damage-record-size-0
  mode: pipe

damage-record-size-4:
  about: A record's size is less than its own header.
  damage: [{set: SAMPLE.2.size, to: 4}]

damage-record-past-data:
  about: The last record's size reaches out of the data section and into the feature table.
  damage: [{set: FINISHED_ROUND.2.size, to: 40}]

damage-record-past-file:
  about: A record's size reaches past the end of the file.
  damage: [{set: SAMPLE.2.size, to: 0xfff8}]

damage-short-sample:
  about: The attribute promises two more fields than the samples hold.
  like: order-same-time
  damaged_record: SAMPLE
  damage: [{set: attrs.1.sample_type, to: 0x18f}, {set: feature.event_desc.1.sample_type, to: 0x18f}]

damage-short-record:
  about: An MMAP2 record of 8 bytes, too short for its fields.
  damaged_record: MMAP2
  damage: [{set: FINISHED_ROUND.1.type, to: 10}]

damage-unknown-id:
  about: A sample's id belongs to neither of the two events.
  like: samples-two-events
  damaged_record: SAMPLE
  damage: [{set: SAMPLE.2.body.id, to: 999}]

damage-no-attr:
  about: There are samples, and no attribute to give their layout.
  like: order-no-event-desc
  damage: [{set: header.attrs.size, to: 0}]

damage-attr-size-0:
  about: The header's attr_size is 0, by which a careless reader divides.
  damage: [{set: header.attr_size, to: 0}]

damage-attr-past-record:
  about: An attribute in a pipe says that it is longer than its record.
  mode: pipe
  damage: [{set: HEADER_ATTR.1.body.size, to: 4096}]

damage-attrs-outside:
  about: The attribute section starts past the end of the file.
  damage: [{set: header.attrs.offset, to: 0x100000}]

damage-ids-outside:
  about: An event's ids start past the end of the file.
  like: samples-two-events
  damage: [{set: attrs.2.ids.offset, to: 0x100000}]

damage-data-outside:
  about: The data section starts past the end of the file.
  damage: [{set: header.data.offset, to: 0x100000}]

damage-data-size-wraps:
  about: The data section's offset and size add up to more than 64 bits hold.
  damage: [{set: header.data.size, to: 0xfffffffffffffff8}]

damage-feature-outside:
  about: A feature section starts past the end of the file.
  records_intact: true
  damage: [{set: table.hostname.offset, to: 0x100000}]

damage-ids-overlap-data:
  about: An event's ids lie inside the data section.
  records_intact: true
  damage: [{set: attrs.1.ids.offset, to: SAMPLE.1}]

damage-data-overlaps-attrs:
  about: The data section starts inside the attribute section.
  like: order-no-features
  damage: [{set: header.data.offset, to: attrs.1.ids}]

damage-feature-overlaps-data:
  about: A feature section lies inside the data section.
  records_intact: true
  damage: [{set: table.nrcpus.offset, to: SAMPLE.1}]

damage-callchain-count:
  about: A call chain's count promises more than its sample holds.
  damaged_record: SAMPLE
  damage: [{set: SAMPLE.2.body.callchain-count, to: 40}]

damage-callchain-count-wraps:
  about: A call chain's count, times eight, wraps around to the true size.
  damaged_record: SAMPLE
  damage: [{set: SAMPLE.2.body.callchain-count, to: 0x2000000000000004}]

damage-branch-count:
  about: A branch stack's count promises more than its sample holds.
  like: samples-branch-hw-index
  damaged_record: SAMPLE
  damage: [{set: SAMPLE.1.body.branches-count, to: 40}]

damage-raw-size:
  about: The size of raw data promises more than its sample holds.
  like: samples-tracepoint
  damaged_record: SAMPLE
  damage: [{set: SAMPLE.1.body.raw-count, to: 4092}]

damage-stack-size:
  about: A user stack's size promises more than its sample holds.
  like: samples-registers-and-stack
  damaged_record: SAMPLE
  damage: [{set: SAMPLE.1.body.stack-count, to: 8192}]

damage-group-count:
  about: A group's count of values promises more than its sample holds.
  like: samples-read-group
  damaged_record: SAMPLE
  damage: [{set: SAMPLE.1.body.values-count, to: 40}]

damage-namespaces-count:
  about: A NAMESPACES record's count promises more than the record holds.
  damaged_record: NAMESPACES
  damage: [{set: NAMESPACES.1.body.namespaces-count, to: 40}]

damage-cmdline-count:
  about: The CMDLINE feature's count promises more than its section holds.
  records_intact: true
  damage: [{set: feature.cmdline.cmdline-count, to: 4000}]

damage-event-desc-count:
  about: The EVENT_DESC feature's count promises more than its section holds.
  records_intact: true
  damage: [{set: feature.event_desc.events-count, to: 4000}]

damage-string-length:
  about: The host name's length promises more than its section holds.
  records_intact: true
  damage: [{set: feature.hostname.hostname-length, to: 128}]

damage-build-id-size-0:
  about: An entry of the build-id section has size 0.
  like: records-features
  records_intact: true
  damage: [{set: feature.build_id.2.size, to: 0}]

damage-build-id-past-section:
  about: An entry of the build-id section reaches past the end of the section.
  like: records-features
  records_intact: true
  damage: [{set: feature.build_id.2.size, to: 256}]

damage-text-after-records:
  about: The recorder's messages follow the last record of a pipe, as `2>&1` would leave them.
  mode: pipe
  records_intact: true
  damage: [{append: "[ perf record: Woken up 1 times to write data ]\n"}]
