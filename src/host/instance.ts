// Import this module only on an EC2 instance: loading the EC2 client would take a third of every command's start-up.
import {
  CreateTagsCommand,
  DeleteTagsCommand,
  DescribeInstancesCommand,
  EC2Client,
  StopInstancesCommand,
} from "@aws-sdk/client-ec2";
import { askAws, credentials } from "./aws.ts";
import { BUSY_TAG, type Busy, holdIn } from "./tags.ts";

/** The calls that a machine makes about its own EC2 instance. */
export class Instance {
  private readonly ec2 = new EC2Client({ credentials, maxAttempts: 6 });

  constructor(readonly id: string) {}

  /** Names the hold that the instance's tags ask for, if there is one. */
  async hold(): Promise<string | null> {
    const { id, ec2 } = this;
    const command = new DescribeInstancesCommand({ InstanceIds: [id] });
    const reply = await askAws("ec2:DescribeInstances", id, (options) => ec2.send(command, options));
    return holdIn(reply.Reservations?.[0]?.Instances?.[0]?.Tags);
  }

  async markBusy(busy: Busy | null): Promise<void> {
    const { id, ec2 } = this;
    const tags = { Resources: [id], Tags: [{ Key: BUSY_TAG, Value: busy ?? undefined }] };
    if (busy) await askAws("ec2:CreateTags", id, (options) => ec2.send(new CreateTagsCommand(tags), options));
    else await askAws("ec2:DeleteTags", id, (options) => ec2.send(new DeleteTagsCommand(tags), options));
  }

  async stop(): Promise<void> {
    const { id, ec2 } = this;
    const command = new StopInstancesCommand({ InstanceIds: [id] });
    await askAws("ec2:StopInstances", id, (options) => ec2.send(command, options));
  }
}
