package gpukeeper.system.slurm;

import gpukeeper.system.rig.SlurmCluster;
import java.util.function.Consumer;

/** What real sites have in their configuration before gpukeeper's lines are added. */
enum SiteRule implements Consumer<SlurmCluster> {
  /** A check of the job's GPUs, which fails for the indices in {@code /tmp/dead}. */
  PROLOG {
    @Override
    public void accept(SlurmCluster slurm) {
      slurm.writeProgram(
          "/etc/slurm/site-prolog",
          """
          #!/bin/bash
          for gpu in ${SLURM_JOB_GPUS//,/ }; do ! /bin/grep -sqx $gpu /tmp/dead || exit 1; done
          """);
      add(slurm, "Prolog=/etc/slurm/site-prolog");
    }
  },
  /** It fails for job N if there is a {@code /tmp/dirty-N}. */
  EPILOG {
    @Override
    public void accept(SlurmCluster slurm) {
      slurm.writeProgram(
          "/etc/slurm/site-epilog", "#!/bin/sh\n[ ! -e /tmp/dirty-$SLURM_JOB_ID ]\n");
      add(slurm, "Epilog=/etc/slurm/site-epilog");
    }
  },
  /** It fails if there is a {@code /tmp/sick}. */
  HEALTH_CHECK {
    @Override
    public void accept(SlurmCluster slurm) {
      slurm.writeProgram("/etc/slurm/site-check", "#!/bin/sh\n[ ! -e /tmp/sick ]\n");
      add(slurm, "HealthCheckProgram=/etc/slurm/site-check\nHealthCheckInterval=600");
    }
  },
  PROLOG_AT_ALLOCATION {
    @Override
    public void accept(SlurmCluster slurm) {
      add(slurm, "PrologFlags=Alloc");
    }
  },
  /** It also refuses all of root's jobs if there is a {@code /tmp/strict}. */
  TYPE_FILTER {
    @Override
    public void accept(SlurmCluster slurm) {
      slurm.write(
          "/etc/slurm/job_submit.lua",
          """
          function slurm_job_submit(job, partitions, uid)
            local gres = job.tres_per_node or ""
            if gres:match("gpu:%d") or (uid == 0 and io.open("/tmp/strict")) then
              slurm.log_user("Name a GPU type")
              return slurm.ERROR
            end
            return slurm.SUCCESS
          end
          function slurm_job_modify() return slurm.SUCCESS end
          """);
      add(slurm, "JobSubmitPlugins=lua");
    }
  },
  /** GPUs 0 to 3 are of type rtx8000, and 4 to 9 of type a40. The last two have shards. */
  TWO_TYPES {
    @Override
    public void accept(SlurmCluster slurm) {
      slurm.edit(
          "slurm.conf",
          text ->
              text.replace("GresTypes=gpu", "GresTypes=gpu,shard")
                  .replace("rtx8000:10", "rtx8000:4,gpu:a40:6,shard:4"));
      slurm.write(
          "/etc/slurm/gres.conf",
          """
          Name=gpu Type=rtx8000 File=/dev/nvidia[0-3]
          Name=gpu Type=a40 File=/dev/nvidia[4-9]
          Name=shard Count=4 File=/dev/nvidia[8-9]
          """);
    }
  },
  FULL_HOST_NAME {
    @Override
    public void accept(SlurmCluster slurm) {
      slurm.edit(
          "slurm.conf", text -> text.replaceAll("(NodeName|Nodes)=node1 ", "$1=node1.test "));
    }
  },
  /** Slurm finds the cards in {@code /proc}, where their minors run against the bus. */
  DETECTION {
    @Override
    public void accept(SlurmCluster slurm) {
      String driver =
          """
          mount -t tmpfs tmpfs /proc/driver
          mount -t tmpfs tmpfs /sys/bus/pci/drivers
          for card in {0..9}; do
            at=0000:0$card:00.0
            mkdir -p /proc/driver/nvidia/gpus/$at /sys/bus/pci/drivers/nvidia/$at
            echo 0-1 >/sys/bus/pci/drivers/nvidia/$at/local_cpulist
            printf 'Model: \\t\\t RTX8000\\nGPU UUID: \\t %s\\nDevice Minor: \\t %s\\n' \\
              "$(sed -n $((card + 1))p /tmp/uuids)" $((9 - card)) >/proc/driver/nvidia/gpus/$at/information
          done
          echo AutoDetect=full >/etc/slurm/gres.conf
          """;
      slurm.run("bash", "-ec", driver).text();
    }
  };

  private static void add(SlurmCluster slurm, String lines) {
    slurm.edit("slurm.conf", text -> text + lines + "\n");
  }
}
