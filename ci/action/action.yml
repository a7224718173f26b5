name: perfconform
description: Test a recorder, a reader or a converter of Linux perf.data. See docs/ci.md.

inputs:
  command:
    description: run, explore, readers or converters
    default: run
  kernel:
    description: For run and explore, one kernel. A series such as "6.12", local, or the path of your own
    default: "6.12"
  implementation:
    description: The recorders, readers or converters to test, one a line
    default: ""
  known-failures:
    description: A file of failures to expect
    default: ""
  mirror:
    description: The Debian mirrors to fetch from, one a line, tried in turn
    default: ""
  lock:
    description: For run and explore, a lock file with the versions and hashes to insist on
    default: ""
  arguments:
    description: More arguments for the command, split as a shell would and not expanded
    default: ""
  sudo:
    description: Run the command through sudo, which the local kernel needs
    default: "false"
  host-data:
    description: Also publish the bundles, logs and findings of scenarios that ran outside a VM
    default: "false"
  name:
    description: What the artifacts' names start with. By default, the command and the kernel
    default: ""

outputs:
  status:
    description: 0 conforms, 1 does not, 2 wrong usage, 3 could not find out
    value: ${{ steps.test.outputs.status }}
  reports:
    description: The folder that holds results.json, junit.xml, summary.md and report.html
    value: ${{ steps.test.outputs.reports }}

runs:
  using: composite
  steps:
    - name: Install perfconform
      shell: bash
      run: '"$GITHUB_ACTION_PATH/../setup.sh" run'

    - name: Allow KVM
      if: runner.environment == 'github-hosted'
      shell: bash
      run: '[ ! -e /dev/kvm ] || sudo chmod a+rw /dev/kvm'

    - name: Plan the job
      id: plan
      shell: bash
      env:
        PERFCONFORM_INPUTS: ${{ toJSON(inputs) }}
      run: '"$GITHUB_ACTION_PATH/../../.venv/bin/python" "$GITHUB_ACTION_PATH/job.py" plan'

    - name: Restore the kernel and its perf
      id: restore
      if: steps.plan.outputs.cache-key
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.plan.outputs.cache }}
        key: ${{ steps.plan.outputs.cache-key }}
        restore-keys: ${{ steps.plan.outputs.cache-prefix }}

    - name: Fetch the kernel and its perf
      id: fetch
      if: steps.plan.outputs.cache-key && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      env:
        PERFCONFORM_INPUTS: ${{ toJSON(inputs) }}
      run: '"$GITHUB_ACTION_PATH/../../.venv/bin/python" "$GITHUB_ACTION_PATH/job.py" fetch'

    # Now and not at the end of the job, where a failure would keep it from being saved.
    - name: Save the kernel and its perf
      if: steps.fetch.outputs.current == 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.plan.outputs.cache }}
        key: ${{ steps.plan.outputs.cache-key }}

    - name: Test
      id: test
      shell: bash
      env:
        PERFCONFORM_INPUTS: ${{ toJSON(inputs) }}
      run: '"$GITHUB_ACTION_PATH/../../.venv/bin/python" "$GITHUB_ACTION_PATH/job.py" test'

    - name: Upload the reports
      if: ${{ !cancelled() && steps.test.outputs.reports }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.plan.outputs.name }}-reports
        path: ${{ steps.test.outputs.reports }}
        if-no-files-found: ignore

    - name: Upload the bundles
      if: ${{ !cancelled() && steps.test.outputs.evidence }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.plan.outputs.name }}-bundles
        path: ${{ steps.test.outputs.evidence }}
        if-no-files-found: ignore
