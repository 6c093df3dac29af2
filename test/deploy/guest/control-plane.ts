// A real Kubernetes control plane on this machine's loopback, where it costs a small part of what emulation would.
import { openSync } from "node:fs";
import { join } from "node:path";
import { FORWARDED } from "../../appliance/boot/guest.ts";
import { ROOT } from "../../support/needs.ts";
import { scratch, whenTestsEnd } from "../../support/scratch.ts";
import { freePort, waitFor } from "../../support/servers.ts";
import { spawn } from "../container.ts";
import { RESULTS } from "./machine.ts";

/** EKS hands a pod its way to S3 by changing the pod as it is admitted, and so does this policy. */
function policyThatSets(variables: Record<string, string>) {
  const env = Object.entries(variables).map(
    ([name, value]) => `Object.spec.containers.env{name: '${name}', value: '${value}'}`,
  );
  return `
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: { name: way-to-s3 }
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{ apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods] }]
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >
          Object{spec: Object.spec{containers: object.spec.containers.map(each,
            Object.spec.containers{name: each.name, env: [${env}]})}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: { name: way-to-s3 }
spec: { policyName: way-to-s3 }`;
}

/** `variables` join every pod's environment. The cluster's commands run in the folder `cwd`. */
export async function startControlPlane(cwd: string, variables: Record<string, string>) {
  const secrets = scratch();
  const [key, cert, kubeconfig] = ["key.pem", "cert.pem", "kubeconfig"].map((name) => join(secrets, name));
  const [etcd, peers, url] = ["http", "http", "https"].map((scheme) => `${scheme}://127.0.0.1:${freePort()}`);
  const PATH = `${join(ROOT, ".tools/cluster/bin")}:${process.env.PATH}`;
  const env = { PATH, KUBECONFIG: kubeconfig, HOME: scratch() };

  /** Runs commands until one fails, and returns what they printed. */
  async function shell(commands: string) {
    const { stdout, code } = await spawn(["bash", "-ec", `exec 2>&1\n${commands}`], env, cwd).ended;
    if (code !== 0) throw new Error(`Exit ${code}: ${stdout}`);
    return stdout;
  }
  /** Starts a program that lives until the tests end, and returns its log. */
  function start(name: string, flags: string) {
    const log = join(RESULTS, `${name}.log`);
    const file = openSync(log, "w");
    const child = Bun.spawn([name, ...flags.split(/\s+/)], { env, stdout: file, stderr: file });
    whenTestsEnd(() => {
      child.kill("SIGKILL");
      return child.exited;
    });
    return log;
  }

  // Every part shares one certificate, which is also the administrator's.
  await shell(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout ${key} -out ${cert} \
      -subj /O=system:masters/CN=admin -addext subjectAltName=IP:127.0.0.1,IP:${FORWARDED} -days 2
    kubectl config set-cluster test --server ${url} --certificate-authority ${cert}
    kubectl config set-credentials admin --client-certificate ${cert} --client-key ${key}
    kubectl config set-context test --cluster test --user admin
    kubectl config use-context test`);
  start(
    "etcd",
    `--data-dir ${scratch()} --listen-client-urls ${etcd} --advertise-client-urls ${etcd} --listen-peer-urls ${peers}`,
  );
  start(
    "kube-apiserver",
    `--etcd-servers ${etcd} --bind-address 127.0.0.1 --secure-port ${new URL(url).port}
    --advertise-address ${FORWARDED} --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/24
    --tls-cert-file ${cert} --tls-private-key-file ${key} --client-ca-file ${cert}
    --kubelet-client-certificate ${cert} --kubelet-client-key ${key} --kubelet-preferred-address-types Hostname
    --service-account-issuer ${url} --service-account-key-file ${cert} --service-account-signing-key-file ${key}
    --feature-gates MutatingAdmissionPolicy=true --runtime-config admissionregistration.k8s.io/v1beta1=true`,
  );
  await waitFor("the API server", () => Bun.sleep(2000).then(() => shell("kubectl get --raw /readyz")), 300);
  await shell(`kubectl create --filename - <<'END'${policyThatSets(variables)}\nEND`);

  const client = `--kubeconfig ${kubeconfig} --leader-elect=false --secure-port 0`;
  start("kube-scheduler", client);
  // Only the controllers that a Job needs. An emulated node is slow, and must not count as lost.
  start(
    "kube-controller-manager",
    `${client} --controllers job,garbagecollector,podgc,nodelifecycle --node-monitor-grace-period 1h`,
  );

  const columns = ":metadata.name,:status.containerStatuses[0].state.terminated.exitCode";
  const pods = start("kubectl", `get pods --watch --no-headers --output custom-columns=${columns}`);
  return {
    url,
    secrets,
    shell,
    /** The exit codes of the pods whose names begin with `name`, in the order in which they ended. */
    async exitsOf(name: string) {
      const ended = (await Bun.file(pods).text()).matchAll(RegExp(`^(${name}\\S*) +(\\d+)$`, "gm"));
      return [...new Map(ended.map(([, pod, code]) => [pod, Number(code)])).values()];
    },
  };
}

export type Cluster = Awaited<ReturnType<typeof startControlPlane>>;
